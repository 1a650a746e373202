"""The audit log: writing, sealing, searching and verifying it."""
