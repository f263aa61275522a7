"""Models that fit to a site and forecast it."""
