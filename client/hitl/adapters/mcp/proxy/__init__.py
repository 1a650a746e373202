"""`hitl mcp proxy`: another MCP server, whose tools run only when they are allowed or approved."""
