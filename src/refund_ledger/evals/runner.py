"""Runs every case for every prompt version."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from refund_ledger.evals.bench import Bench
from refund_ledger.evals.callables import Speaker
from refund_ledger.evals.cases import Case
from refund_ledger.evals.dialogue import Dialogue
from refund_ledger.evals.judging import Run
from refund_ledger.runtime.database import open_ledger
from refund_ledger.runtime.waker import Waker
from refund_ledger.sandbox.stack import Stack
from refund_ledger.tools.catalogue import INSTRUCTIONS
from refund_ledger.tools.toolbox import Toolbox
from refund_ledger.web.app import running_web
from refund_ledger.wiring import running_worker

DEFAULT_PROMPTS = {"default": INSTRUCTIONS}


@dataclass(frozen=True)
class Plan:
    """`prompts` maps each version's name to its text. `timeout` is for one reply, in seconds."""

    agent: Speaker
    cases: Sequence[Case]
    prompts: Mapping[str, str] = field(default_factory=DEFAULT_PROMPTS.copy)
    customer: Speaker | None = None
    repeat: int = 1
    timeout: float = 120
    concurrency: int = 4

    @property
    def playable(self) -> list[Case]:
        return [case for case in self.cases if case.turns or self.customer]

    @property
    def skipped(self) -> list[str]:
        return [case.name for case in self.cases if not (case.turns or self.customer)]

    @property
    def size(self) -> int:
        return len(self.playable) * len(self.prompts) * self.repeat


async def run_plan(
    bench: Bench, plan: Plan, on_run: Callable[[str, Run], None] = lambda version, run: None
) -> dict[str, list[Run]]:
    """Returns each version's runs, in the order of the cases."""
    # Tried first, so that a case that cannot be set up is found before a model has been paid for.
    for case in plan.playable:
        if case.earlier_refunds:
            await bench.set_scene(case)
    slots = asyncio.Semaphore(plan.concurrency)

    async def run_once(version: str, case: Case) -> Run:
        async with slots:
            scene = await bench.set_scene(case)
            dialogue = Dialogue(bench, scene, plan.agent, plan.prompts[version], plan.timeout)
            transcript = await dialogue.play(case, plan.customer)
            run = Run(case, transcript, (await bench.settled(scene.order)).since(scene.before))
        on_run(version, run)
        return run

    cases = [case for case in plan.playable for _ in range(plan.repeat)]
    try:
        async with asyncio.TaskGroup() as group:
            tasks = {
                version: [group.create_task(run_once(version, case)) for case in cases]
                for version in plan.prompts
            }
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return {version: [task.result() for task in started] for version, started in tasks.items()}


@asynccontextmanager
async def running_bench(stack: Stack, policy: str) -> AsyncIterator[Bench]:
    assert stack.simulator is not None
    with open_ledger(stack.settings) as ledger:
        async with running_web(stack.settings, stack.listener), running_worker(stack.settings):
            yield Bench(ledger, Toolbox(ledger, Waker(stack.settings).start), stack.simulator, policy)
