"""Running as a process: signals, background work, replicas and leases."""
