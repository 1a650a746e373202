"""What in a caller's facts calls for a person."""
