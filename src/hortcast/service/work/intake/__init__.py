"""Readings that come in by themselves: when each connection is read, how it is imported, and what brokers push."""
