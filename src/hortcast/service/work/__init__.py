"""What the service does, apart from its HTTP: forecasting, steering and the background."""
