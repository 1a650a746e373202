"""What another config would have done with the stored requests."""
