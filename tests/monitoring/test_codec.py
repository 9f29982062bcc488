"""The codec alone, and its wire format."""

import base64
import random

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from temporalio.api.common.v1 import Payload
from temporalio.api.failure.v1 import Failure

from ledger.domain.common.errors import BadInput
from refund_ledger.codec import Undecryptable, encrypting

OLD, NEW = (f"{name}:{base64.b64encode(name[0].encode() * 32).decode()}" for name in ("old", "new"))


async def test_the_first_key_encrypts_and_every_key_decrypts():
    [before], [after] = await encrypting(OLD).encode(["a"]), await encrypting(f"{NEW},{OLD}").encode(["b"])
    plain = Payload(metadata={"encoding": b"json/plain"}, data=b'"c"')

    assert [payload.metadata["encryption-key-id"] for payload in (before, after)] == [b"old", b"new"]
    assert await encrypting(f"{OLD}, {NEW}\n").decode([before, after, plain]) == ["a", "b", "c"]
    with pytest.raises(Undecryptable, match="key old, and REFUND_LEDGER_PAYLOAD_KEYS lacks"):
        await encrypting(NEW).decode([before])


async def test_the_wire_format_is_as_documented():
    first, second = await encrypting(OLD).encode([{"amount": 1}] * 2)

    inner = Payload.FromString(AESGCM(b"o" * 32).decrypt(first.data[:12], first.data[12:], None))

    assert dict(first.metadata) == {"encoding": b"binary/encrypted", "encryption-key-id": b"old"}
    assert (inner.metadata["encoding"], inner.data) == (b"json/plain", b'{"amount":1}')
    assert first.data[:12] != second.data[:12]


async def test_any_damage_is_noticed():
    converter, chance = encrypting(OLD), random.Random(0)
    for _ in range(200):
        [payload] = await converter.encode(["x" * chance.randrange(40)])
        data, position = bytearray(payload.data), chance.randrange(len(payload.data))
        data[position] ^= 1 << chance.randrange(8)
        payload.data = bytes(chance.choice([data, data[:position]]))

        with pytest.raises(Undecryptable, match="altered"):
            await converter.decode([payload])


async def test_a_failure_and_its_cause_are_encrypted():
    error, failure = RuntimeError("outer words"), Failure()
    error.__cause__ = ValueError("inner words")

    await encrypting(OLD).encode_failure(error, failure)

    assert b"words" not in failure.SerializeToString()
    assert (await encrypting(OLD).decode_failure(failure)).cause.message == "inner words"


@pytest.mark.parametrize("keys", ["", ",", OLD[4:], OLD[:-5], f"{OLD},{OLD}", f"{NEW},a:b:{OLD[4:]}"])
def test_bad_keys_are_refused_without_being_shown(keys):
    with pytest.raises(BadInput, match=r"PAYLOAD_KEYS: key \d") as refused:
        encrypting(keys)

    assert OLD[4:20] not in str(refused.value)
