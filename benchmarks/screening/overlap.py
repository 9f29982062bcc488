"""Training examples that are near-copies of a test message. It names lines, and prints no test message.

Usage: python -m benchmarks.screening.overlap
"""

import json
from pathlib import Path

from ledger.domain.policy.phrases import words
from refund_ledger.screening import examples

NEAR = 0.6


def trigrams(text):
    letters = words(text)
    return {letters[start : start + 3] for start in range(len(letters) - 2)}


def near_copies():
    """Two texts are near if they share that much of all their three-letter runs."""
    taught = [(each.text, trigrams(each.text)) for each in examples.built_in()]
    for path in sorted(Path(__file__).parent.glob("*.jsonl")):
        for number, line in enumerate(path.read_text("utf-8").splitlines(), 1):
            tested = trigrams(json.loads(line)["text"])
            for text, runs in taught:
                if len(tested & runs) >= NEAR * len(tested | runs):
                    yield f"{path.name} line {number}", text


if __name__ == "__main__":
    for where, text in near_copies():
        print(f"{where}: {text}")
