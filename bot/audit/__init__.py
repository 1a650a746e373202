"""The audit log's export, daily anchor and retention."""
