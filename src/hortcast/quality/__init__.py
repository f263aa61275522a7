"""Flags, and filling that uses the past only."""
