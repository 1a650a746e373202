"""The HTTP server under the API, the dashboard and Slack's calls, with its limits."""
