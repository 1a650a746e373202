"""The audit report: keeping it up to date, and reading it."""
