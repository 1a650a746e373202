"""Checking and reading what a bot sends."""
