"""`/v1/requests` and `/v1/checks`."""
