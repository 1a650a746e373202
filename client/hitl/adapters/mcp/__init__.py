"""`hitl mcp`."""
