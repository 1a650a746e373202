"""Working hours: when offices are open, and arithmetic on open time."""
