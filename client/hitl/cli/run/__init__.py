"""`hitl run`."""
