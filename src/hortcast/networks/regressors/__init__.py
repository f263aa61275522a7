"""The networks of the paper on yield and energy."""
