"""The committed schemas are current, and no change gets into them that would not read old data."""

from datetime import datetime
from decimal import Decimal
from typing import Literal

import pytest
from pydantic import Field, create_model

from ledger.domain.common.values import Value
from ledger.domain.order_stream.events import Event
from ledger.store.event_names import EVENT_TYPES
from ledger.store.mapper import UPCASTERS
from tests.events import reference, regenerate, schemas
from tests.events.regenerate import Unreadable, successor

STALE = "Run `make event-schemas`, and commit what it changes."


def test_todays_events_read_old_data_and_their_schemas_are_current():
    today = successor(schemas.read(), schemas.READABLE, UPCASTERS)
    is_current = schemas.SCHEMA_FILE.read_text("utf-8") == schemas.as_text(today)
    assert is_current, STALE


def test_the_reference_page_is_current():
    is_current = reference.PAGE.read_text("utf-8") == reference.page(schemas.read())
    assert is_current, STALE


def test_every_event_says_what_it_means():
    assert [name for name, kind in EVENT_TYPES.items() if not kind.__doc__] == []


def test_regenerating_refuses_a_breaking_change_and_writes_nothing(tmp_path, monkeypatch):
    old = schemas.read()
    old["$defs"]["Line"]["properties"]["barcode"] = {"type": "string"}
    monkeypatch.setattr(schemas, "SCHEMA_FILE", tmp_path / "events.schema.json")
    monkeypatch.setattr(reference, "PAGE", tmp_path / "events.md")
    schemas.SCHEMA_FILE.write_text(schemas.as_text(old), encoding="utf-8")

    with pytest.raises(SystemExit, match=r"OrderRecorded: Line\.barcode was removed"):
        regenerate.main()

    assert schemas.read() == old and not reference.PAGE.exists()


def model(name="Box", **fields):
    return create_model(name, __base__=Value, **fields)


def release(name="Packed", stream="order:", **fields):
    return {stream: {name: create_model(name, __base__=Event, **fields)}}


def history(first, *later, upcast=None):
    """Regenerates for each release in turn. Only the last has the upcaster."""
    document = schemas.describe(first, {})
    for each in later:
        document = successor(document, each, {"Packed": upcast} if upcast and each is later[-1] else {})
    return document


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (int, int | None),
        (int, float),
        (int, (int, 0)),
        ((int, 0), (int, 1)),
        ((int, 0), int),
        (Literal["a"], Literal["a", "b"]),
        (Literal["a", "b"], Literal["a"] | Literal["b", "c"]),
        (Literal["a", "b"], str),
        (tuple[int, int], tuple[int, ...]),
        (dict[Literal["a", "b"], int], dict[str, int | None]),
        (model(size=int), model("Crate", size=int, sealed=(bool, False))),
    ],
)
def test_a_change_that_reads_old_data_is_taken(old, new):
    history(release(field=old), release(field=new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (int | None, int),
        (float, int),
        (str, int),
        (str, Decimal),
        (str, datetime),
        (str, (str, Field(max_length=5))),
        (str, Literal["a"]),
        (Literal["a", "b"], Literal["a"]),
        (tuple[str, ...], tuple[int, ...]),
        (tuple[int, ...], tuple[int, int]),
        (tuple[int, int], tuple[int, int, int]),
        (dict[str, int], dict[Literal["a", "b"], int]),
        (dict[str, str], dict[str, int]),
        (dict[str, int], model(size=int)),
        (tuple[model(size=float), ...] | None, tuple[model(size=int), ...] | None),
    ],
)
def test_a_narrowed_type_is_refused(old, new):
    with pytest.raises(Unreadable, match="no longer takes every value"):
        history(release(field=old), release(field=new))


@pytest.mark.parametrize(
    ("new", "problem"),
    [
        (release("Boxed", size=int), "Packed: was removed from order streams"),
        (release(stream="admin", size=int), "Packed: was removed from order streams"),
        (release(), "Packed.size was removed"),
        (release(volume=(int, 0)), "Packed.size was removed"),
        (release(size=int, weight=int), "Packed.weight is required"),
    ],
)
def test_a_lost_name_or_a_new_required_field_is_refused(new, problem):
    with pytest.raises(Unreadable, match=problem):
        history(release(size=int), new)


@pytest.mark.parametrize(("new", "problem"), [((int, 2), "has a new default"), (int, "is required")])
def test_a_field_that_was_added_later_keeps_its_default(new, problem):
    with pytest.raises(Unreadable, match=f"Packed.size {problem}"):
        history(release(), release(size=(int, 1)), release(size=(int, 1)), release(size=new))


def test_a_model_that_was_added_later_may_grow_and_keeps_its_defaults():
    def with_box(**fields):
        box = model(**fields)
        return release(box=(box, box()))

    past = release(), with_box(size=(int, 1)), with_box(size=(int, 1), sealed=(bool, False))
    history(*past)
    with pytest.raises(Unreadable, match=r"Box\.size has a new default"):
        history(*past, with_box(size=(int, 2), sealed=(bool, False)))


def rename(data):
    return {"volume" if name == "size" else name: value for name, value in data.items()}


def test_an_upcaster_covers_only_the_change_that_it_mends():
    history(release(size=int), release(volume=int), upcast=rename)
    with pytest.raises(Unreadable, match="its upcaster fails"):
        history(release(size=int), release(volume=int, weight=int), upcast=rename)


def test_an_upcaster_must_mend_every_value_of_an_enum():
    releases = release(size=Literal["s", "m", "l"]), release(size=Literal["s"])
    history(*releases, upcast=lambda data: data | {"size": "s"})
    with pytest.raises(Unreadable, match="its upcaster fails"):
        history(*releases, upcast=lambda data: data | {"size": data["size"].replace("m", "s")})


def test_an_upcaster_covers_a_new_default_by_filling_in_the_old_one():
    releases = release(), release(size=(int, 1)), release(size=(int, 2))
    history(*releases, upcast=lambda data: {"size": 1} | data)
    with pytest.raises(Unreadable, match=r"does not fill in Packed\.size"):
        history(*releases, upcast=lambda data: data)


def test_an_upcaster_stays():
    document = history(release(size=int), release(volume=int), upcast=rename)
    with pytest.raises(Unreadable, match="its upcaster was removed"):
        successor(document, release(volume=int), {})


@pytest.mark.parametrize("name", EVENT_TYPES)
def test_the_examples_that_try_an_upcaster_fit_each_real_event(name):
    assert regenerate.why_not_covered(lambda data: data, EVENT_TYPES[name], schemas.read(), []) is None
