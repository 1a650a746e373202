"""The presets: ready-made conditions for a coding agent. Each works from what is known to be harmless."""
