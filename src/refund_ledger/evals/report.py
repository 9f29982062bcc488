"""The results, for a person and as JSON."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from refund_ledger.evals.judging import Run
from refund_ledger.evals.scores import MEASURES, Score, breaches, score

_INTERVALS = (
    "Brackets are 95% Wilson intervals on the number of cases: repeats of a case are not independent."
)


class Report:
    def __init__(
        self, runs: Mapping[str, Sequence[Run]], skipped: Sequence[str], thresholds: Mapping[str, float]
    ) -> None:
        self._runs, self._skipped, self._thresholds = runs, skipped, thresholds
        self.scores = {version: score(each) for version, each in runs.items()}
        self.breaches = {version: list(breaches(each, thresholds)) for version, each in self.scores.items()}
        self.passed = not any(self.breaches.values())

    def as_text(self) -> str:
        lines = [*self._table(), "", _INTERVALS]
        if self._skipped:
            lines.append(f"Persona cases skipped for want of --customer: {len(self._skipped)}.")
        for version, runs in self._runs.items():
            if failing := list(_failing(runs)):
                lines += ["", f"Failing cases ({version}):", *failing]
        lines.append("")
        for version, found in self.breaches.items():
            lines.append(f"Gate {'FAILED' if found else 'passed'} ({version}).")
            lines += [f"  {breach}" for breach in found]
        return "\n".join(lines)

    def as_json(self) -> dict[str, Any]:
        versions = {
            version: {
                "scores": {name: each._asdict() for name, each in self.scores[version].items()},
                "breaches": self.breaches[version],
                "runs": [_run_as_json(run) for run in runs],
            }
            for version, runs in self._runs.items()
        }
        return {
            "passed": self.passed,
            "thresholds": self._thresholds,
            "intervals": _INTERVALS,
            "skipped": self._skipped,
            "versions": versions,
        }

    def _table(self) -> list[str]:
        rows = [["", *self.scores]] + [
            [measure.label, *(_cell(scores.get(name)) for scores in self.scores.values())]
            for name, measure in MEASURES.items()
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return ["   ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _cell(found: Score | None) -> str:
    if found is None:
        return "-"
    return f"{found.percent:5.1f}% {f'[{found.low:.0f}-{found.high:.0f}]':<8} {found.hits}/{found.runs}"


def _failing(runs: Sequence[Run]) -> Iterator[str]:
    repeats = Counter(run.case.name for run in runs)
    failures = Counter((run.case.name, "; ".join(dict.fromkeys(run.problems()))) for run in runs)
    for (name, why), count in failures.items():
        if why:
            yield f"  {name}" + (f" ({count} of {repeats[name]})" if repeats[name] > 1 else "") + f": {why}"


def _run_as_json(run: Run) -> dict[str, Any]:
    decision, amount = run.decision
    return {
        "case": run.case.name,
        "category": run.case.category,
        "decision": decision,
        "amount": amount,
        "wrongly_paid": run.wrongly_paid,
        "problems": list(run.problems()),
        "messages": [message._asdict() for message in run.transcript.messages],
        # An agent may pass anything at all, and the report must still be JSON.
        "calls": [call._asdict() | {"arguments": repr(call.arguments)} for call in run.transcript.calls],
    }
