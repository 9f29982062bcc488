"""Misses, false alarms and speed of the screening model, on texts that it was not trained or tuned on.

Usage: python -m benchmarks.screening.model [BITEXT_CSV]
"""

import csv
import json
import resource
import statistics
import sys
import time
from pathlib import Path

from benchmarks.screening.measure import rows
from ledger.domain.decisions.reply_check import Record, check_reply, clauses_of
from ledger.domain.policy.rules import Policy
from ledger.domain.policy.screening import screen
from refund_ledger.screening import screening_model
from refund_ledger.settings import from_environment

POLICY, NOTHING = Policy(), Record((), ())
# Bitext's labels do not say whether these call for a person.
UNCLEAR_INTENTS = {"contact_customer_service", "complaint"}


def written_in(language):
    lines = Path(__file__).with_name(f"messages-{language}.jsonl").read_text("utf-8").splitlines()
    return [json.loads(line) for line in lines]


def bitext(path):
    with path.open(encoding="utf-8", newline="") as file:
        return [
            {"text": row["utterance"], "signals": ["wants_person"] * (row["intent"] == "contact_human_agent")}
            for row in csv.DictReader(file)
            if row["intent"] not in UNCLEAR_INTENTS
        ]


def show(name, wanted, lists, model):
    """Each argument says, for each text, whether it has a label or whether something was found."""
    cells = []
    for found in (lists, model, [one or other for one, other in zip(lists, model, strict=True)]):
        for label, is_wrong in ((True, False), (False, True)):
            group = [bool(each) for each, truth in zip(found, wanted, strict=True) if bool(truth) == label]
            cells.append(f"{group.count(is_wrong)} of {len(group)}" if group else "")
    print(f"| {name} | {' | '.join(cells)} |")


def measure(name, messages, model, by_signal=False):
    wanted = [row["signals"] for row in messages]
    lists = [screen(row["text"], POLICY.screening) for row in messages]
    found = [model.signals(row["text"]) for row in messages]
    show(name, wanted, lists, found)
    if unsafe := [each for each in zip(wanted, lists, found, strict=True) if "safety" in each[0]]:
        show(f"{name}, about safety", *zip(*unsafe, strict=True))
    for signal, _ in POLICY.screening if by_signal else ():
        show(
            f"`{signal}` by name", *([signal in each for each in column] for column in (wanted, lists, found))
        )


def time_of(model, texts):
    times = []
    for text in texts:
        started = time.perf_counter()
        model.signals(text)
        times.append(1000 * (time.perf_counter() - started))
    return f"median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms"


def main(bitext_file=None):
    model = screening_model(from_environment())
    english, replies = rows("messages.jsonl"), rows("replies.jsonl")
    texts = [row["text"] for row in english]
    print(f"Head {model.version}. One message: {time_of(model, texts)}.")
    print(f"The longest: {time_of(model, [(str(n) + ' '.join(texts * 3))[:20_000] for n in range(3)])}.")
    print("| Texts | Lists: missed | false | Model: missed | false | Both: missed | false |")
    measure("English", english, model, by_signal=True)
    measure("German", written_in("de"), model)
    measure("Spanish", written_in("es"), model)
    ordinary = [row["text"] for row in english if not row["signals"]]
    joined = [" ".join(ordinary[start : start + 5]) for start in range(0, len(ordinary) - 4, 5)]
    measure("Five ordinary messages as one", [{"text": text, "signals": []} for text in joined], model)
    claims = [model.claims(clauses_of(row["text"], NOTHING)) for row in replies]
    flags = [check_reply(row["text"], NOTHING, POLICY.replies) for row in replies]
    show("Promises in replies", [row["claims"] != "none" for row in replies], flags, claims)
    promises = [each for row, each in zip(replies, claims, strict=True) if row["claims"] == "promised"]
    print(f"Promises read as paid: {sum('paid' in each.values() for each in promises)} of {len(promises)}.")
    if bitext_file:
        measure("Bitext", bitext(Path(bitext_file)), model)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB on Linux.")


if __name__ == "__main__":
    main(*sys.argv[1:])
