"""Other products, each installed by name into an environment of its own and timed by the same code."""
