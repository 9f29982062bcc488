"""Arbitrary orders and proposals. Small numbers make rounding and collisions common."""

from hypothesis import strategies as st

from ledger.domain.orders.order_format import parse_order
from tests.domain.samples import card, items, line, order

cents = st.integers(0, 12) | st.integers(0, 5000)


@st.composite
def orders(draw):
    lines = []
    for name in "abc"[: draw(st.integers(1, 3))]:
        price, quantity = draw(cents), draw(st.integers(1, 4))
        lines.append(line(name, price, quantity, discount=draw(st.integers(0, price * quantity // 2))))
    goods = sum(each["unit_price"] * each["quantity"] - each["discount"] for each in lines)
    shipping = {"price": draw(cents)}
    data = order(lines=lines, shipping=shipping, discount=draw(st.integers(0, goods // 2)))
    for taxed, part in zip([*lines, shipping], parse_order(data).parts.values(), strict=True):
        taxed["tax"] = part.paid * draw(st.sampled_from([19, 0, 7, 100])) // 100
    data["tax_included"] = draw(st.booleans())
    total = parse_order(data).total
    captured = draw(st.just(total) | st.integers(total // 2, total + 500))
    edges = [0, *sorted(draw(st.lists(st.integers(0, captured), max_size=2))), captured]
    return data | {"payments": [card(edges[n + 1] - edges[n], f"pi_{n}") for n in range(len(edges) - 1)]}


@st.composite
def some_items(draw, quantities):
    named = {name: draw(st.integers(0, most)) for name, most in quantities.items()}
    return items(**{name: quantity for name, quantity in named.items() if quantity})


@st.composite
def subjects(draw, state):
    """Items, shipping, both, or else a bare sum. Not all of it need be left."""
    named = draw(some_items({line.line_id: line.quantity for line in state.order.lines}))
    subject = {"items": named, "shipping": draw(st.booleans())}
    return subject if any(subject.values()) else subject | {"amount": draw(amounts(state))}


def amounts(state):
    return st.integers(1, 5) | st.integers(1, max(1, state.balance.captured // 2))
