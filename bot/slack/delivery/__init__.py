"""Posting and updating messages for the outbox."""
