"""Backtests, scores and significance tests."""
