"""What people do in the stand-in."""
