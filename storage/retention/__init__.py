"""Retention: redacting the free text of old requests and tasks."""
