"""What the stand-in Slack and a receiver of webhooks saw."""
