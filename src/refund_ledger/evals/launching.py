"""From the command line's files to finished runs."""

import itertools
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ledger.domain.common.errors import BadInput
from refund_ledger.cli.foreground import run_until_stopped, stoppable
from refund_ledger.cli.output import warn
from refund_ledger.evals.cases import STANDARD_CASES, UNGUARDED_CASES, Case, read_cases
from refund_ledger.evals.judging import Run
from refund_ledger.evals.runner import DEFAULT_PROMPTS, Plan, run_plan, running_bench
from refund_ledger.inputs.files import reading
from refund_ledger.sandbox.stack import Stack, embedded_stack


def choose_cases(paths: Sequence[Path] | None, unguarded: bool, only: str) -> list[Case]:
    cases = read_cases([*(paths or [STANDARD_CASES]), *([UNGUARDED_CASES] if unguarded else [])])
    return [case for case in cases if only.casefold() in f"{case.name}\n{case.category}".casefold()]


def read_prompts(paths: Sequence[Path] | None) -> dict[str, str]:
    prompts = {}
    for path in paths or ():
        with reading(path) as file:
            prompts[str(path)] = file.read()
    return prompts or DEFAULT_PROMPTS


def run_on_a_throwaway_stack(plan: Plan, policy: str) -> dict[str, list[Run]]:
    """Returns no runs if a signal stopped it."""
    if not plan.playable:
        raise BadInput("Persona cases need --customer." if plan.skipped else "No case matches.")
    runs: dict[str, list[Run]] = {}
    finished = itertools.count(1)

    def show_progress(version: str, run: Run) -> None:
        outcome = "FAILED" if any(run.problems()) else "ok"
        warn(f"[{next(finished)}/{plan.size}] {outcome:<6} {run.case.name} ({version})")

    async def work(stack: Stack) -> None:
        async with running_bench(stack, policy) as bench:
            runs.update(await run_plan(bench, plan, show_progress))

    warn("Starting PostgreSQL, Temporal and a Stripe simulator. The money is simulated.")
    with (
        stoppable(),
        tempfile.TemporaryDirectory(prefix="refund-ledger-") as home,
        embedded_stack(Path(home), throwaway=True) as stack,
    ):
        run_until_stopped(work(stack))
    return runs
