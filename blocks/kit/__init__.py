"""Block Kit's elements and size limits."""
