"""Text as it is written: words, numbers, units and dates."""
