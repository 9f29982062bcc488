"""A BERT sentence encoder in NumPy, so that screening needs no PyTorch and runs no downloaded code."""

import hashlib
import json
import math
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file
from scipy.special import erf, softmax
from threadpoolctl import threadpool_limits
from tokenizers import Tokenizer

from ledger.domain.common.errors import BadInput

Vectors = NDArray[np.float32]
Tokens = tuple[int, ...]

DEFAULT_ENCODER = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2@e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
)
FILES = ("config.json", "tokenizer.json", "model.safetensors")
# The longest text that BERT reads, and also the number of tokens in a batch.
MAX_POSITIONS = 512


def open_encoder(name: str) -> "Encoder":
    """`name` is a folder, or a name on Hugging Face with an optional `@revision`."""
    try:
        return Encoder(*_files(name))
    except Exception as error:  # noqa: BLE001 (The tokenizer's errors have no narrower class.)
        raise BadInput(
            f"REFUND_LEDGER_SCREENING_ENCODER: cannot load {name}: {error}. "
            f"Name a model on Hugging Face, or a folder that has {', '.join(FILES)}."
        ) from None


def _files(name: str) -> list[Path]:
    folder = Path(name).expanduser()
    if folder.is_absolute() or folder.is_dir():
        return [folder / file for file in FILES]
    repository, _, revision = name.partition("@")
    return [Path(hf_hub_download(repository, file, revision=revision or None)) for file in FILES]


class Encoder:
    def __init__(self, config: Path, tokenizer: Path, weights: Path) -> None:
        self._config = json.loads(config.read_bytes())
        if (self._config.get("model_type"), self._config.get("hidden_act")) != ("bert", "gelu"):
            raise ValueError("only BERT encoders with GELU are supported")
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._weights = load_file(weights)
        with weights.open("rb") as file:
            self.digest = hashlib.file_digest(file, "sha256").hexdigest()
        # The products are small, and on a busy machine more threads would only wait for each other.
        threadpool_limits(1, "blas")
        self.width: int = self.encode([self.tokens("")]).shape[1]

    def tokens(self, text: str) -> Tokens:
        """With the marks that open and close a text."""
        return tuple(self._tokenizer.encode(text.encode(errors="replace").decode()).ids)

    def encode(self, pieces: Sequence[Tokens]) -> Vectors:
        """A row for each piece. Only pieces of one length share a batch, so nothing is padded."""
        rows: dict[Tokens, Vectors] = {}
        for length, group in groupby(sorted(set(pieces), key=lambda piece: (len(piece), piece)), key=len):
            alike, size = list(group), MAX_POSITIONS // length
            for start in range(0, len(alike), size):
                batch = alike[start : start + size]
                rows.update(zip(batch, self._pooled(np.array(batch)), strict=True))
        return np.stack([rows[piece] for piece in pieces])

    def _pooled(self, ids: NDArray[np.int64]) -> Vectors:
        """The maximum and the mean over the tokens, after each third of the layers.

        The last mean is the usual sentence embedding. The rest keep more of the wording.
        """
        states = self._norm(
            "embeddings",
            self._weights["embeddings.word_embeddings.weight"][ids]
            + self._weights["embeddings.position_embeddings.weight"][: ids.shape[1]]
            + self._weights["embeddings.token_type_embeddings.weight"][0],
        )
        layers, pooled = self._config["num_hidden_layers"], []
        for number in range(layers):
            states = self._layer(f"encoder.layer.{number}", states)
            if number + 1 in (layers // 3, 2 * layers // 3, layers):
                pooled += [states.max(axis=1), states.mean(axis=1)]
        return np.concatenate(pooled, axis=1)

    def _layer(self, name: str, states: Vectors) -> Vectors:
        attended = self._dense(f"{name}.attention.output.dense", self._attend(name, states))
        states = self._norm(f"{name}.attention.output", states + attended)
        wide = self._dense(f"{name}.intermediate.dense", states)
        gelu = wide * (1 + erf(wide / math.sqrt(2))) / 2
        return self._norm(f"{name}.output", states + self._dense(f"{name}.output.dense", gelu))

    def _attend(self, name: str, states: Vectors) -> Vectors:
        by_head = (*states.shape[:2], self._config["num_attention_heads"], -1)
        query, key, value = (
            self._dense(f"{name}.attention.self.{part}", states).reshape(by_head).swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        attention = softmax(query @ key.swapaxes(2, 3) / math.sqrt(query.shape[-1]), axis=-1)
        return np.asarray(attention @ value).swapaxes(1, 2).reshape(states.shape)

    def _dense(self, name: str, states: Vectors) -> Vectors:
        flat = states.reshape(-1, states.shape[-1]) @ self._weights[f"{name}.weight"].T
        return np.asarray(flat + self._weights[f"{name}.bias"]).reshape(*states.shape[:2], -1)

    def _norm(self, name: str, states: Vectors) -> Vectors:
        spread = np.sqrt(states.var(axis=-1, keepdims=True) + self._config["layer_norm_eps"])
        standard = (states - states.mean(axis=-1, keepdims=True)) / spread
        return np.asarray(
            standard * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]
        )
