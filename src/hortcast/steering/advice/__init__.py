"""What to do: the cheapest plan that keeps the crop as well off."""
