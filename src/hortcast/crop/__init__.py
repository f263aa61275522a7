"""Moist air, crop limits and risk."""
