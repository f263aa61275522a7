"""Raw exports in, one Site out."""
