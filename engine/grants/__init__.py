"""Grants: a person's answer to similar actions, for one run of a caller."""
