"""The use cases. The API, the dashboard and Slack all go through these."""
