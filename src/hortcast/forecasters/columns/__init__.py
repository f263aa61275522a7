"""Forecasts of any other column that a site logs."""
