"""Read-only queries for lists, pages and charts."""
