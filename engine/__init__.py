"""The rules, pure: (state, command, context) -> (state, events, deliveries)."""
