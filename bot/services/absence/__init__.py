"""Going away and coming back, and what the rest of the server knows of it."""
