"""Deliveries that are owed, and those that were given up."""
