"""Receiving, keeping and reading attachments."""
