"""`hitl workflow run`: shell commands in order, with people asked in between."""
