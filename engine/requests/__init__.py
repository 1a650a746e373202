"""The state machine of a request."""
