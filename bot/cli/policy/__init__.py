"""`hitl policy`: trying a config before the servers get it."""
