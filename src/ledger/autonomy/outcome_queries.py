"""Reading observations, in the order in which they were proposed."""

from collections.abc import Iterator
from datetime import datetime

from ledger.domain.common.errors import NotFound
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.requests.segments import Segment
from ledger.store.connection import Connection, scan
from ledger.store.projections import OBSERVATIONS
from ledger.store.store import Store

# Those that a person was asked about. They are the only ones that can prove or teach anything.
ASKED = "tier <> 'block' AND chance > 0"
AUTO = "tier = 'auto'"


def observations(
    connection: Connection, since: datetime | None = None, condition: str = "true"
) -> Iterator[DecisionOutcome]:
    """In flat memory, so it needs a transaction: use `Store.snapshot`."""
    query = (
        f"{OBSERVATIONS.select.as_string()} WHERE proposed_at >= %s AND {condition}"
        " ORDER BY proposed_at, refund_id"
    )
    return map(DecisionOutcome._make, scan(connection, query, since or "-infinity"))


def segments(connection: Connection) -> list[Segment]:
    """Those that have had an eligible request."""
    query = "SELECT DISTINCT reason, product, currency FROM ledger.observations WHERE tier <> 'block'"
    return sorted(map(Segment._make, connection.execute(query)))


def segment_named(store: Store, name: str) -> Segment:
    with store.connection() as connection:
        known = segments(connection)
    exact = [segment for segment in known if str(segment) == name]
    found = exact or [segment for segment in known if str(segment).casefold() == name.casefold()]
    if len(found) != 1:
        some = ", ".join(map(str, known[:10])) or "none yet"
        raise NotFound(f"No category {name!r}. Those with requests are: {some}.")
    return found[0]
