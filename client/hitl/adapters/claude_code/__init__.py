"""`hitl hook`, for Claude Code."""
