"""What a model loses when it is trained on other greenhouses than the one that it forecasts."""
