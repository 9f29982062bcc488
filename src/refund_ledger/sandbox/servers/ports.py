"""Choosing a port to listen on."""

import socket

LOOPBACK = "127.0.0.1"


def free_port(preferred: int = 0) -> int:
    """The preferred port if it is free, otherwise any free one."""
    return preferred if preferred and is_free(preferred) else _bind(LOOPBACK, 0)


def is_free(port: int) -> bool:
    try:
        _bind(LOOPBACK, port)
        # macOS would let us bind loopback over a program that listens on every address.
        _bind("", port)
    except OSError:
        return False
    return True


def _bind(host: str, port: int) -> int:
    with socket.socket() as probe:
        # The servers set this too, so TIME_WAIT from their last run is no obstacle.
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        probe.bind((host, port))
        return int(probe.getsockname()[1])
