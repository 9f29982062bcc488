"""The ways in which the ledger says no."""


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


class InvariantBroken(LedgerError):
    """The money does not add up, which means a bug or a doctored record."""
