"""Small types and helpers that the services and the surfaces share."""
