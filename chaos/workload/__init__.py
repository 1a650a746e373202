"""The callers, agents and people of a run."""
