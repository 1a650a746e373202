"""The rules for people's decisions, edits and replies."""
