"""Formats whose meaning is not in their column names."""
