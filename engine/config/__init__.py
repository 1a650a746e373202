"""What hitl.yaml may hold, a module for each section."""
