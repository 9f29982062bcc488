"""Finding a category by the name that a person typed."""

from ledger.domain.common.errors import NotFound
from ledger.domain.requests.segments import Segment
from ledger.store.queries import decision_outcomes
from ledger.store.store import Store


def segment_named(store: Store, name: str) -> Segment:
    with store.connection() as connection:
        known = decision_outcomes.segments(connection)
    exact = [segment for segment in known if str(segment) == name]
    found = exact or [segment for segment in known if str(segment).casefold() == name.casefold()]
    if len(found) != 1:
        some = ", ".join(map(str, known[:10])) or "none yet"
        raise NotFound(f"No category {name!r}. Those with requests are: {some}.")
    return found[0]
