"""Callers that wait in a long poll."""
