"""Choosing a port for a server."""

import socket


def free_port() -> int:
    """A port on loopback that nothing is listening on just now."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
