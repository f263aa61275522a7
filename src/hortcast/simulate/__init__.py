"""Simulated weather and greenhouses."""
