"""The insights, as data and in words."""
