"""What a caller sent, as the labelled parts that every surface draws."""
