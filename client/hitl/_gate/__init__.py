"""`hitl.gate`."""
