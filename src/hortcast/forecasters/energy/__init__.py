"""Daily heat and electricity."""
