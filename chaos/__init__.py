"""Real servers under faults, and a check of what callers and the stand-in Slack saw. See docs/faults.md."""
