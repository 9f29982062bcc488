"""The ways in which one call can go wrong."""

from enum import StrEnum, auto


class Fault(StrEnum):
    DROP_REQUEST = auto()
    SERVER_ERROR = auto()
    EXPIRE_TOKEN = auto()
    LOSE_REPLY = auto()
    PAY_THEN_500 = auto()
    # The refund is made, and the reply has only its id and status.
    MINIMAL_REPLY = auto()
    # The caller gets no reply, and its key answers 409 until `finish_running` makes the refund.
    KEY_IN_PROGRESS = auto()
    # It comes before the key is looked at, so it can hide an earlier success.
    REFUSE = auto()
    PENDING = auto()
    FAIL = auto()


READ_FAULTS = (Fault.DROP_REQUEST, Fault.SERVER_ERROR, Fault.EXPIRE_TOKEN)
