"""Connections, transactions and the schema, for SQLite and PostgreSQL."""
