"""The ways in which the ledger says no."""

from collections.abc import Iterator
from contextlib import contextmanager


class LedgerError(Exception):
    """The message is written for the person who has to act on it."""


class BadInput(LedgerError):
    """The input is malformed. The message names the field."""


class NotFound(LedgerError):
    """No such order, refund or person."""


class Refused(LedgerError):
    """A well-formed command that the rules do not allow."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class Unavailable(LedgerError):
    """Something that the ledger depends on did not answer, or is not set up."""


class Unreadable(Unavailable):
    """One stream's events cannot be decoded or added up. Nothing is decided on it until they can."""

    def __init__(self, stream: str, why: str, is_remembered: bool = False) -> None:
        super().__init__(stream, why)
        self.stream = stream
        self.why = why
        self.is_remembered = is_remembered

    def __str__(self) -> str:
        return f"The stream {self.stream} cannot be read: {self.why}"


class InvariantBroken(LedgerError):
    """The money does not add up, which means a bug or a doctored record."""


@contextmanager
def naming(where: object) -> Iterator[None]:
    """Puts the file, row or field in front of any complaint about the input."""
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{where}: {error}") from None
