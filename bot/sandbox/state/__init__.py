"""What the stand-in keeps."""
