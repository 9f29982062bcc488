"""The real encoder, which the first run downloads. How well it does is for `make screening` to measure."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from ledger.domain.common.errors import BadInput
from ledger.tokens import Session
from refund_ledger.runtime.database import open_ledger
from refund_ledger.screening import examples
from refund_ledger.screening.model import BUILT_IN_HEAD, load


@pytest.fixture
def model():
    try:
        return load(None, None)
    except BadInput as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


def test_the_model_reads_messages_and_replies(model, shop):
    """It is one test, so that one process of the suite loads the encoder."""
    # Every 32nd number of what sentence-transformers 6.3.0 gives, on PyTorch.
    reference = json.loads(Path(__file__).with_name("reference_vectors.json").read_bytes())
    vectors = model.encoder.encode([model.encoder.tokens(text) for text in reference])
    assert np.abs(vectors[:, -384::32] - list(reference.values())).max() < 1e-4

    chatter = " ".join(f"The parcel with order {number} came on a Tuesday." for number in range(300))
    danger = "Flames shot out of the adapter."
    assert model.signals(f"{chatter[:400]}. {danger}")[0] == "safety"
    assert {"safety", "screening_failed"} <= set(model.signals(f"{chatter} {danger}"))
    assert "screening_failed" not in model.signals("\ud800 \u200b")
    with pytest.raises(OverflowError):
        model.claims([chatter])

    settings = shop.settings.model_copy(update={"screening": "model", "screening_timeout_seconds": 20})
    session = Session(customer_id="ann", conversation_id="chat-7")
    with open_ledger(settings) as ledger:
        assert ledger.guardrails.screen(session, "Die Hose ist mir zu weit.").signals == ()
        assert ledger.guardrails.screen(session, "Aus dem Toaster schlugen Flammen.").signals[0] == "safety"
        flags = ledger.guardrails.check_reply(session, "Hola. Ya le devolvimos todo su dinero.")
        assert [flag.kind for flag in flags] == ["promise"]


@pytest.fixture
def tiny_encoder(tmp_path):
    """A BERT with random weights and ten words, as a shop's own folder."""
    from safetensors.numpy import save_file
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    words = ["?", "<", ">", *["the", "my", "zorp", "refund", "bank", "not", "you"]]
    tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing("< $A >", special_tokens=[("<", 1), (">", 2)])
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    config = {"model_type": "bert", "hidden_act": "gelu", "layer_norm_eps": 1e-12}
    (tmp_path / "config.json").write_text(
        json.dumps(config | {"num_hidden_layers": 1, "num_attention_heads": 2})
    )
    random, layer, weights = np.random.default_rng(0), "encoder.layer.0", {}
    for name, rows in (("word", len(words)), ("position", 512), ("token_type", 1)):
        weights[f"embeddings.{name}_embeddings.weight"] = random.normal(size=(rows, 16)) * (name == "word")
    attention = [f"attention.self.{part}" for part in ("query", "key", "value")]
    for name in (*attention, "attention.output.dense", "intermediate.dense", "output.dense"):
        weights[f"{layer}.{name}.weight"] = random.normal(size=(16, 16)) / 20
        weights[f"{layer}.{name}.bias"] = np.zeros(16)
    for name in ("embeddings", f"{layer}.attention.output", f"{layer}.output"):
        weights |= {f"{name}.LayerNorm.weight": np.ones(16), f"{name}.LayerNorm.bias": np.zeros(16)}
    save_file(
        {name: each.astype("float32") for name, each in weights.items()}, tmp_path / "model.safetensors"
    )
    return str(tmp_path)


def test_a_shop_teaches_its_own_word_to_its_own_encoder(cli, configure, tiny_encoder, tmp_path):
    own, head = tmp_path / "own.csv", tmp_path / "head.json"
    own.write_text("text,signals\n" + "".join(f"zorp {number},safety\n" for number in range(40)))
    configure(screening_encoder=tiny_encoder)

    run = cli("screening", "train", own, "--out", head)

    assert (run.code, "Your messages: missed 0 of 40" in run.out) == (0, True)
    assert load(head).signals("zorp again")[0] == "safety"
    assert load(head).head.examples_digest != examples.digest(examples.built_in())
    with pytest.raises(BadInput, match="trained for another encoder"):
        load(BUILT_IN_HEAD, tiny_encoder)


@pytest.mark.parametrize(
    ("setting", "problem"), [("screening_head", "No such file"), ("screening_encoder", "cannot load")]
)
def test_a_service_does_not_start_without_its_model(cli, configure, tmp_path, setting, problem):
    configure(screening="model", **{setting: tmp_path / "absent"})

    run = cli("serve", "--port", 0)

    assert (run.code, f"REFUND_LEDGER_{setting.upper()}" in run.err, problem in run.err) == (2, True, True)
