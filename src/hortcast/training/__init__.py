"""Windows, scaling, the training loop and tuning."""
