"""What a person sees and may press, apart from how Slack, the dashboard, email or the CLI draws it."""
