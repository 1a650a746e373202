"""Supervision for agents that only read and write files."""
