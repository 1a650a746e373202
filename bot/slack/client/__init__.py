"""Calling Slack, and staying connected to it."""
