"""The demo: the real server, the stand-in Slack and a sample agent, in one command."""
