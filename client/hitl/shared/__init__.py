"""What the client and the server both use."""
