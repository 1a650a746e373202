"""Services that create, read and decide requests."""
