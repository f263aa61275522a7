"""Noticing that a boiler, vent, screen, lamp or sensor has failed, and saying which."""
