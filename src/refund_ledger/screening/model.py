"""The encoder and a head together, as the ledger's screening model."""

import hashlib
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import cast

from pydantic import ValidationError

from ledger.domain.common.errors import BadInput
from ledger.domain.decisions.reply_check import Claim
from ledger.domain.policy.screening import SCREENING_FAILED
from refund_ledger.screening.encoder import Encoder, open_encoder
from refund_ledger.screening.head import Head
from refund_ledger.screening.pieces import MAX_TOKENS, affordable, pieces_of

BUILT_IN_HEAD = Path(__file__).with_name("built_in") / "head.json"
_MAX_HEAD_BYTES = 10_000_000


class LocalModel:
    def __init__(self, encoder: Encoder, head: Head, version: str) -> None:
        self.encoder, self.head, self.version = encoder, head, version
        # The same words come from the host, from a tool's call and then in its proposal.
        self._remembered = lru_cache(maxsize=64)(self._signals)

    def signals(self, text: str) -> tuple[str, ...]:
        return self._remembered(text) if text.strip() else ()

    def claims(self, clauses: Sequence[str]) -> dict[str, Claim]:
        pieces = {clause: pieces_of(clause, self.encoder) for clause in clauses}
        if sum(len(piece) for each in pieces.values() for piece in each) > MAX_TOKENS:
            raise OverflowError("the reply is too long to read")
        found = {clause: self.head.replies.read(self.encoder.encode(each)) for clause, each in pieces.items()}
        return {clause: cast(Claim, labels[0]) for clause, labels in found.items() if labels}

    def _signals(self, text: str) -> tuple[str, ...]:
        pieces = pieces_of(text, self.encoder)
        read = affordable(pieces)
        found = self.head.messages.read(self.encoder.encode(read))
        return found if len(read) == len(pieces) else (*found, SCREENING_FAILED)


@cache
def load(head_file: Path | None = None, encoder_name: str | None = None) -> LocalModel:
    path = (head_file or BUILT_IN_HEAD).expanduser()
    head, version = _read_head(path)
    encoder = open_encoder(encoder_name or head.encoder)
    widths = {len(linear.matrix) - 1 for linear in (head.messages, head.replies)}
    if encoder.digest != head.encoder_digest or widths != {encoder.width}:
        raise BadInput(
            f"REFUND_LEDGER_SCREENING_ENCODER: {path} was trained for another encoder, {head.encoder}. "
            "Use that one, or train a head with `refund-ledger screening train`."
        )
    return LocalModel(encoder, head, version)


def _read_head(path: Path) -> tuple[Head, str]:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_HEAD_BYTES)
        return Head.model_validate_json(content), hashlib.sha256(content).hexdigest()[:12]
    except OSError as error:
        problem = error.strerror
    except ValidationError as error:
        problem = f"not a head from `refund-ledger screening train` ({error.errors()[0]['msg']})"
    raise BadInput(f"REFUND_LEDGER_SCREENING_HEAD: {path}: {problem}")
