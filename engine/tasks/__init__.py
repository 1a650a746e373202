"""The rules for running tasks, as pure as those for requests."""
