"""How long an agent waits for a verdict, one proposal at a time."""

import time
from contextlib import closing
from functools import partial

from benchmarks.measuring import Ratio, Series, interleaved
from benchmarks.on_dbos import WebOnDbos
from benchmarks.plain_workflows import TASK_QUEUE
from benchmarks.rig import POLICY, decide, new_proposals
from benchmarks.shop import Shop
from benchmarks.tool_caller import ToolCaller
from benchmarks.workers import OurWeb, PlainWorker
from refund_ledger.keys import load_key
from refund_ledger.runtime.enrolment import enrol

WARM_UP, SAMPLES = 30, 300
PROPOSALS = WARM_UP + SAMPLES
WAITING = 10_000
# The samples are spread over several people, so that they add little to any one's history.
PEOPLE, IDS_EACH = 10, 10

# The conditions that shops write, in turn. Those about lines cannot be ruled out by the order alone.
_CONDITIONS = (
    'when = {{category = ["category-{n}"]}}\nunless = {{customer_tag = ["vip"]}}',
    'when = {{reason = ["damaged"], sku = ["sku-{n}-s", "sku-{n}-m", "sku-{n}-l", "sku-{n}-xl"]}}',
    'when = {{country = ["DE", "FR", "NL"], order_tag = ["campaign-{n}"]}}',
    'when = {{line_tag = ["season-{n}"], placed_from = 2020-01-01}}',
    'when = {{reason = ["unwanted"], customer_tier = ["tier-{n}"], value_below = {{USD = "40.00"}}}}',
)
_LINES = [
    {"line_id": "a", "quantity": 1, "unit_price": 3000, "category": "category-0", "sku": "sku-1-m"},
    {"line_id": "b", "quantity": 1, "unit_price": 7000, "category": "kitchen", "sku": "pan"},
]


def by_update(rig):
    shop = Shop(rig)
    rig.process(PlainWorker, shop.settings)

    def empty(proposal):
        return shop.run(shop.execute("Empty", TASK_QUEUE, proposal))

    contenders = _one_at_a_time(
        ("ours", shop.verdict, shop.proposals(PROPOSALS)),
        ("an empty workflow", empty, shop.proposals(PROPOSALS)),
    )
    yield Ratio("A verdict by update-with-start", *contenders, at_most=1.2)


def by_tools(rig):
    shop = Shop(rig)
    # A ledger of its own, or our sweeper would pay its refunds in the middle of the samples.
    ledger, settings = rig.ledger()
    ours = _caller(rig, shop.ledger, rig.process(OurWeb, shop.settings))
    on_dbos = _caller(rig, ledger, rig.process(WebOnDbos, settings, rig.database()))

    def until_paid(call, proposal):
        seconds = call(ours, proposal)
        shop.wait_until_paid(proposal["order_id"])
        return seconds

    for protocol, call in (("HTTP", ToolCaller.over_http), ("MCP", ToolCaller.over_mcp)):
        contenders = _one_at_a_time(
            ("ours", partial(until_paid, call), shop.proposals(PROPOSALS)),
            ("from a DBOS workflow", partial(call, on_dbos), new_proposals(ledger, PROPOSALS)),
        )
        yield Ratio(f"A verdict over {protocol}", *contenders, at_most=1.0)


def _caller(rig, ledger, web):
    key = load_key(enrol(ledger, rig.home, "host", "host"))
    return rig.cleanup.enter_context(closing(ToolCaller(web("url").result(), key)))


def with_rules(rig):
    contenders = []
    for rules in (200, 20):
        shop = Shop(rig)
        shop.ledger.admin.publish(POLICY + "".join(map(_rule, range(rules))))
        proposals = shop.proposals(PROPOSALS, country="US", lines=_LINES)
        contenders.append((f"{rules} rules", shop.verdict, proposals))
    yield Ratio("A verdict as the policy grows", *_one_at_a_time(*contenders), at_most=1.3)


def _rule(number):
    condition = _CONDITIONS[number % len(_CONDITIONS)].format(n=number)
    return f'\n[[rules]]\nname = "Rule {number}"\n{condition}\nset = {{window_days = {31 + number}}}\n'


def with_linked_orders(rig):
    shop = Shop(rig)

    def verdict(proposal):
        started = time.perf_counter()
        answer = shop.run(shop.client.propose(proposal))
        seconds = time.perf_counter() - started
        # With the fewer orders, no single id is past the limit, so this shows that the links were followed.
        assert "frequent_refunds" in answer.reasons, answer
        return seconds

    contenders = [(f"{n:,} linked orders", verdict, _of_people(shop.ledger, n)) for n in (1_000, 100)]
    yield Ratio("A verdict as a person's orders grow", *_one_at_a_time(*contenders), at_most=1.3)


def _of_people(ledger, orders_each):
    """Proposals still to make. Each person has already asked for a refund of one order in five."""
    later = []
    for person in (f"{orders_each}-{number}" for number in range(PEOPLE)):
        marks = {"email": f"{person}@example.com", "links": [f"card:{person}", f"device:{person}"]}
        by_id = [
            new_proposals(ledger, orders_each // IDS_EACH, customer_id=f"{person}-{number}", **marks)
            for number in range(IDS_EACH)
        ]
        proposals = [proposal for one_of_each in zip(*by_id, strict=True) for proposal in one_of_each]
        for proposal in proposals[: orders_each // 5]:
            decide(ledger, proposal)
        later += proposals[-(PROPOSALS // PEOPLE) :]
    return later


def while_others_wait(rig):
    """Two namespaces on one server, so that the samples can be interleaved."""
    busy, idle, memory = Shop(rig), Shop(rig), []
    for _ in range(5):
        verdicts = busy.each(busy.client.propose, new_proposals(busy.ledger, WAITING // 5, "b"))
        assert {verdict.status for verdict in verdicts} == {"awaiting_review"}
        memory.append(f"{busy.worker.memory_info().rss / 2**20:.0f}")
    many, none = _one_at_a_time(
        (f"{WAITING:,} waiting", busy.verdict, busy.proposals(PROPOSALS)),
        ("none waiting", idle.verdict, idle.proposals(PROPOSALS)),
    )
    yield Ratio("A verdict while refunds wait for review", many, none, at_most=1.2)
    yield f"    The worker's memory after each 2,000: {', '.join(memory)} MB"


def _one_at_a_time(*contenders):
    runs = [(Series(name), timed, proposals) for name, timed, proposals in contenders]
    for series, timed, proposals in interleaved(PROPOSALS, *runs):
        series.samples.append(timed(proposals.pop()) * 1000)
    return [Series(series.name, samples=series.samples[WARM_UP:]) for series, *_ in runs]
