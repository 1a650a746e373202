"""What the server reads from a request's details: the changes in a plan, and the files in a diff."""
