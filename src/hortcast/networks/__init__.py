"""Bare torch modules, one architecture a file."""
