"""Dropping the words of old requests and tasks."""
