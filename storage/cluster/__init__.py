"""What replicas share in order to work together."""
