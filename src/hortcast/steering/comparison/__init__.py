"""Which house does better, and why."""
