"""A reviewer who presses the button without looking, and who finds out the truth when asked."""

import re

from tests.staff_simulation.storefront import reference_of

# A refusal names five records at most, and an answer may bring up another question.
MAX_ROUNDS = 4
_RECORD = re.compile(r"(\S+) \(")


def press(world, action, refund_id, **fields):
    for _ in range(MAX_ROUNDS):
        outcome = world.sign(action, refund_id, **fields)
        if outcome.refusal != "answer_needed":
            return
        world.questioned.add(refund_id)
        if not all(answer(world, refund_id, key) for key in _RECORD.findall(outcome.message)):
            return


def answer(world, refund_id, key):
    """False if no answer that the ledger takes would be true. The reviewer then leaves the refund alone."""
    entries = _entries_behind(world, key)
    if key in world.state.refunds:
        behind = [money for money in world.payments if money.refund_id == key and money.is_real]
        is_on_its_way = world.instead_of[key] == refund_id and not behind
        fields = None if is_on_its_way else _about_payments(refund_id, behind)
    elif key in world.state.books.payouts:
        behind = [money for money in world.payments if key.endswith(f":{money.reference}")]
        fields = _about_payments(refund_id, behind)
    else:
        behind = [entry.money for entry in entries]
        fields = _about_entries(world, refund_id, entries) if entries else None
    if not fields or world.sign("answer", refund_id, record=key, **fields).refusal:
        world.counts["questions with no true answer"] += 1
        return False
    world.told.of_answer(refund_id, fields["answer"], behind, entries)
    return True


def _about_payments(refund_id, payments):
    paid_it = any(money.is_real and money.instead_of == refund_id for money in payments)
    return {"answer": "paid_refund" if paid_it else "separate"}


def _about_entries(world, refund_id, entries):
    payments = [entry.money for entry in entries]
    # Of two entries for one payment in cash, the second is struck out.
    vouched = {entry.money for entry in world.told.vouched - set(entries)}
    unpaid = [money for money in payments if not money.is_real or money in vouched]
    if unpaid or len(set(payments)) < len(payments):
        return {"answer": "never_paid"} if unpaid == payments else None
    shown = {money: key for money in payments if (key := _payout_key(world, money))}
    if not shown:
        return _about_payments(refund_id, payments)
    if any(money.instead_of == refund_id for money in payments if money not in shown):
        return None  # One rise of a total is partly a copy, and partly what paid this refund.
    return {"answer": "same", "same_as": tuple(shown.values())}


def _payout_key(world, money):
    keys = (money.leg_id, f"{world.gateway}:{money.reference}")
    return next((key for key in keys if key in world.state.books.payouts), None)


def _entries_behind(world, key):
    """A listed refund, or what came between two totals, if that adds up to the amount in question."""
    told, record = world.told, world.state.books.entries.get(key)
    if not key.startswith("total:"):
        return [entry for entry in told.entries if key == f"shop:{reference_of(entry)}"]
    if len({version.entries for version in told.totals if key == f"total:{version.total}"}) > 1:
        return []  # Two exports have that total for different refunds, so it has no one answer.
    before = ()
    for version in sorted(told.totals, key=lambda version: version.at):
        new = [entry for entry in version.entries if entry not in before and entry not in told.entries]
        if key == f"total:{version.total}" and sum(entry.money.amount for entry in new) == record.amount:
            return new
        before = version.entries
    return []
