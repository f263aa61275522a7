"""Atomic writes, result folders, checksums and names."""
