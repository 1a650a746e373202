"""Timings of the server as shipped: `make bench`."""
