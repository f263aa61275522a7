"""Shapley values of the product's own forecasts."""
