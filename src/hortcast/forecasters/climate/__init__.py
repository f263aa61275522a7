"""Forecasters of temperature, humidity and CO₂."""
