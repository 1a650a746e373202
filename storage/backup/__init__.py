"""Backing up and moving a database, and recognising one that has been restored."""
