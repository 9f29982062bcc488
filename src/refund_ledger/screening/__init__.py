"""Screening by a local model: a sentence encoder, and a linear head that is stored as data.

Importing this package loads none of the model's libraries.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from ledger.domain.common.errors import BadInput
from ledger.services.screener import ScreeningModel
from refund_ledger.settings import Settings


@contextmanager
def needing_the_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise BadInput(
            f"The screening model needs {error.name}. Install it with: pip install 'refund-ledger[screening]'"
        ) from None


def screening_model(settings: Settings) -> ScreeningModel:
    """A process loads it once."""
    with needing_the_extra():
        from refund_ledger.screening.model import load
    return load(settings.screening_head, settings.screening_encoder)
