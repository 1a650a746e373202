"""A request's details as people see them, in each format."""
