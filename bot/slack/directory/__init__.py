"""Who is behind the names in the config."""
