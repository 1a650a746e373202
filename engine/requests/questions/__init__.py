"""Questions that people ask about an open request, and the answers of its caller."""
