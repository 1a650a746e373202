"""Adapters for agent frameworks. Each only translates; `core` asks, claims and words the outcome."""
