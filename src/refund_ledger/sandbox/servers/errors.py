class ServerError(Exception):
    """A server could not be installed, started or removed. The message says what to do."""
