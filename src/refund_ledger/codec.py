"""Encrypts what Temporal stores. docs/reference/temporal.md gives the wire format."""

import base64
import os
import re
from collections.abc import Callable, Sequence

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from google.protobuf.message import DecodeError
from temporalio.api.common.v1 import Payload
from temporalio.converter import DataConverter, DefaultFailureConverterWithEncodedAttributes, PayloadCodec

from ledger.domain.common.errors import BadInput, Unavailable

ENCODING = b"binary/encrypted"
KEY_ID = "encryption-key-id"
NONCE_BYTES = 12
_ID = r"[A-Za-z0-9._-]{1,32}"
_ENTRY = re.compile(rf"({_ID}):([A-Za-z0-9+/]{{43}}=)")


class Undecryptable(Unavailable):
    """The payload's key is missing or differs, or the payload was altered."""


def refuse(error: Undecryptable) -> None:
    raise error from None


def encrypting(keys: str, on_undecryptable: Callable[[Undecryptable], None] = refuse) -> DataConverter:
    """For `Client.connect(data_converter=…)`. `keys` is written like REFUND_LEDGER_PAYLOAD_KEYS."""
    return DataConverter(
        payload_codec=EncryptingCodec(parse_keys(keys), on_undecryptable),
        # Otherwise a failure's message and stack trace would bypass the codec.
        failure_converter_class=DefaultFailureConverterWithEncodedAttributes,
    )


def parse_keys(text: str) -> dict[str, bytes]:
    keys: dict[str, bytes] = {}
    for position, entry in enumerate(text.replace(",", " ").split() or [""], 1):
        match = _ENTRY.fullmatch(entry)
        if match is None:
            raise BadInput(
                f"REFUND_LEDGER_PAYLOAD_KEYS: key {position} should be an id, a colon and the base64 of 32 "
                "random bytes, as from `echo k1:$(openssl rand -base64 32)`."
            )
        if match[1] in keys:
            raise BadInput(f"REFUND_LEDGER_PAYLOAD_KEYS: key {position} has the id of an earlier one.")
        keys[match[1]] = base64.b64decode(match[2])
    return keys


class EncryptingCodec(PayloadCodec):
    """The first key encrypts and all decrypt. With none, it only tells which key a payload needs.

    If `on_undecryptable` returns, the payload is passed on as it came.
    """

    def __init__(
        self, keys: dict[str, bytes], on_undecryptable: Callable[[Undecryptable], None] = refuse
    ) -> None:
        self._ciphers = {key_id.encode(): AESGCM(key) for key_id, key in keys.items()}
        self._on_undecryptable = on_undecryptable

    async def encode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return list(map(self._encrypt, payloads) if self._ciphers else payloads)

    async def decode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [self._decrypt(p) if p.metadata.get("encoding") == ENCODING else p for p in payloads]

    def _encrypt(self, payload: Payload) -> Payload:
        (key_id, cipher), nonce = next(iter(self._ciphers.items())), os.urandom(NONCE_BYTES)
        return Payload(
            metadata={"encoding": ENCODING, KEY_ID: key_id},
            data=nonce + cipher.encrypt(nonce, payload.SerializeToString(), None),
        )

    def _decrypt(self, payload: Payload) -> Payload:
        key_id, data = payload.metadata.get(KEY_ID, b""), payload.data
        try:
            plain = self._ciphers[key_id].decrypt(data[:NONCE_BYTES], data[NONCE_BYTES:], None)
            return Payload.FromString(plain)
        except KeyError:
            problem = "REFUND_LEDGER_PAYLOAD_KEYS lacks that key"
        except (InvalidTag, ValueError, DecodeError):
            problem = "the key of that id in REFUND_LEDGER_PAYLOAD_KEYS differs, or the payload was altered"
        name = key_id.decode() if re.fullmatch(_ID.encode(), key_id) else "?"
        self._on_undecryptable(Undecryptable(f"A payload is encrypted with key {name}, and {problem}."))
        return payload
