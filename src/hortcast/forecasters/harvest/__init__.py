"""Weekly harvest, per cultivar."""
