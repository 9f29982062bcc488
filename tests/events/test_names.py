"""Whatever can be written can be read, and its stream knows what to do with it."""

import ast
from importlib import import_module
from pathlib import Path

import pytest

import ledger
from ledger.domain.common.errors import InvariantBroken
from ledger.domain.order_stream import discrepancies
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.evolve import evolve
from ledger.domain.past import stream as past
from ledger.domain.streams import administration, customer
from ledger.store.event_names import EVENT_TYPES, RETIRED_ORDER_EVENTS, WRITABLE
from ledger.store.mapper import MAPPER, Recorded
from ledger.store.streams import ADMIN, CUSTOMER, EXCEPTION, ORDER, PAST
from tests.domain.harness import NOW, Shop
from tests.events.samples import sample
from tests.events.schemas import READABLE

SOURCE = Path(ledger.__file__).parents[1]
ABSTRACT = (e.RefundEvent, e.LegEvent, e.RefundSized)
# These are on the record for people to read, and change no state.
IGNORED = {"PaymentRead", "CustomerErased"}


def pairs(streams):
    return [(stream, name) for stream, names in streams.items() for name in names]


def event_classes():
    """Found in the source, because a module that nothing has imported may define one too."""
    bases = {}
    for path in SOURCE.rglob("*.py"):
        module = ".".join(path.relative_to(SOURCE).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ClassDef):
                bases[module, node.name] = {ast.unparse(base).rpartition(".")[2] for base in node.bases}
    found, parents = set(), {"Event"}
    while children := {place for place in bases.keys() - found if bases[place] & parents}:
        found, parents = found | children, {name for _, name in children}
    classes = {getattr(import_module(module), name) for module, name in found}
    return {each for each in classes if issubclass(each, e.Event)}


@pytest.fixture(scope="module")
def streams():
    """Each stream's `evolve`, a state in which any of its events can follow, and the ids in that state."""
    shop = Shop()
    shop.propose()
    shop.administer(administration.register(shop.admin, "sam", "admin", "key", NOW))
    ids = {"refund_id": shop.refund_id, "leg_id": shop.leg().plan.leg_id, "request": shop.refund.request}
    rehearsed = sample(past.DecisionRehearsed)
    return {
        ORDER: (evolve, shop.state, ids),
        CUSTOMER: (customer.evolve, shop.customer, {}),
        ADMIN: (administration.evolve, shop.admin, {"name": "sam"}),
        PAST: (past.evolve, past.evolve(None, rehearsed), {"decision_id": rehearsed.decision_id}),
        EXCEPTION: (discrepancies.evolve, discrepancies.Orderless(), {}),
    }


def write(stream_kind, event):
    return MAPPER.to_stored_event(Recorded(ADMIN if stream_kind == ADMIN else f"{stream_kind}a:1", 1, event))


def test_every_event_class_is_registered():
    assert event_classes() - set(ABSTRACT) == set(EVENT_TYPES.values())


def test_a_stored_name_is_its_class_name():
    """The console's timeline finds an event's sentence by it, and no two streams may use one name apart."""
    assert [name for stream, name in pairs(READABLE) if READABLE[stream][name].__name__ != name] == []
    assert [name for stream, name in pairs(READABLE) if READABLE[stream][name] is not EVENT_TYPES[name]] == []


@pytest.mark.parametrize(("stream", "name"), pairs(WRITABLE))
def test_what_is_written_is_read_back(stream, name):
    event = sample(EVENT_TYPES[name])
    stored = write(stream, event)
    assert (stored.topic, MAPPER.to_domain_event(stored).event) == (name, event)


@pytest.mark.parametrize("stream", WRITABLE)
def test_another_streams_event_or_an_abstract_one_is_not_written(stream):
    for kind in {*EVENT_TYPES.values(), *ABSTRACT, e.Event} - {*READABLE[stream].values()}:
        with pytest.raises(InvariantBroken, match=f"^{kind.__name__} is (not registered|retired)"):
            write(stream, sample(kind))


def test_a_registered_name_on_another_class_is_not_written():
    class PaymentRead(e.PaymentRead):
        more: int = 0

    with pytest.raises(InvariantBroken, match="not registered for order streams"):
        write(ORDER, sample(PaymentRead))


@pytest.mark.parametrize("name", RETIRED_ORDER_EVENTS)
def test_a_retired_event_is_read_and_not_written(name):
    event = sample(EVENT_TYPES[name])
    assert MAPPER.decode(name, event.model_dump_json()) == event
    with pytest.raises(InvariantBroken, match="is retired"):
        write(ORDER, event)


@pytest.mark.parametrize(("stream", "name"), pairs(READABLE))
def test_each_event_is_handled_or_ignored_by_name(streams, stream, name):
    step, state, ids = streams[stream]
    after = step(state, sample(EVENT_TYPES[name], **ids))
    assert (after is state) == (name in IGNORED)


@pytest.mark.parametrize(
    ("stream", "base"), [(stream, e.Event) for stream in WRITABLE] + [(ORDER, base) for base in ABSTRACT]
)
def test_evolve_refuses_an_event_that_it_does_not_know(streams, stream, base):
    class Novelty(base):
        pass

    step, state, ids = streams[stream]
    with pytest.raises(InvariantBroken, match="no case for Novelty"):
        step(state, sample(Novelty, **ids))
