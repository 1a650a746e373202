"""Tells the server what only the client can see: where a call's paths lead, and what its globs match.

Nothing here decides anything. What is left out is unknown to the server, whose presets then do not allow it.
"""
