"""The SQLite store. No SQL is written outside this package."""
