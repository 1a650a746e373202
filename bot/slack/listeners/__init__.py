"""Handling what people do in Slack."""
