"""Working out the insights from the database, for the command and for the dashboard."""
