"""What `hortcast run` does: fit, forecast, backtest and report."""
