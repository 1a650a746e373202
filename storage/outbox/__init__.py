"""The transactional outbox: pending deliveries, and those that were given up."""
