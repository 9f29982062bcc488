import json
import subprocess
import sys

import pytest

from benchmarks.screening.overlap import near_copies
from ledger.domain.common.errors import BadInput
from refund_ledger.screening import examples
from refund_ledger.screening.examples import Example
from refund_ledger.screening.model import BUILT_IN_HEAD

EXPECTED = [
    Example("messages", "Es qualmt; ich klage", ("legal", "safety")),
    Example("messages", "Too small", ()),
    Example("replies", "Sent!", ("paid",)),
    Example("replies", "Let me look", ()),
]
JSON_LINES = """{"text": "Es qualmt; ich klage", "signals": ["safety", "legal"]}
{"text": "Too small", "signals": []}
{"text": "Sent!", "claims": "paid"}
{"text": "Let me look", "claims": "none"}
"""
CSV = """\ufeffOur examples
Text;Signals;Claims
"Es qualmt; ich klage";Safety, legal;
Too small;;

too small;none;
Sent!;;paid
Let me look;;none
"""


@pytest.mark.parametrize(("name", "content"), [("own.jsonl", JSON_LINES), ("own.CSV", CSV)])
def test_examples_are_read_from_either_format(tmp_path, name, content):
    (tmp_path / name).write_text(content, "utf-8")

    assert examples.read([tmp_path / name]) == EXPECTED


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("text,signals\nHi,none\nOuch,saftey\n", "line 3: signals: 'saftey' is not one of"),
        ("text,signals\n,legal\n", "line 2: text: should have"),
        ("text,signals\nHi,none\nhi,legal\n", "line 3: text: it has other labels in .* line 2"),
        ("text,signals,claims\nHi,legal,paid\n", "line 2: give either"),
        ("text,signals\n", "holds no examples"),
    ],
)
def test_a_bad_example_is_named(tmp_path, content, problem):
    (tmp_path / "own.csv").write_text(content)

    with pytest.raises(BadInput, match=f"own.csv.*{problem}"):
        examples.read([tmp_path / "own.csv"])


def test_the_built_in_head_was_trained_on_these_examples():
    trained_on = json.loads(BUILT_IN_HEAD.read_bytes())["examples_digest"]

    assert trained_on == examples.digest(examples.built_in()), "Run `make screening-head`."


def test_no_example_is_a_near_copy_of_a_test_message():
    assert list(near_copies()) == []


def test_the_phrase_lists_need_none_of_the_models_libraries():
    code = "import sys, refund_ledger.runtime.database; print({'numpy', 'tokenizers'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
