"""Reads a shell command as text, without running it.

`parser.parse` gives the simple commands of a script, and `wrappers.unwrap` adds what they run in turn.
"""
