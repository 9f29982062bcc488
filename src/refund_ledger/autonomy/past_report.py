"""How the rules compare with a shop's people, in words and as JSON."""

from collections.abc import Iterator

from ledger.autonomy.evidence import Assessment
from ledger.autonomy.past.comparison import Comparison, Listed, Total
from ledger.domain.common.money import show

EXAMPLES = 10

_TIERS = {"auto": "Automatic", "review": "Reviewed", "block": "Blocked"}
_DID = {
    "approved": "people approved",
    "paid_less": "people paid less on",
    "rejected": "people rejected",
    "unknown": "nothing is known of",
}
_DIFFERENCES = {
    "pays_rejected": "It would have paid what a person rejected",
    "pays_more": "It would have paid more than a person did",
    "pays_charged_back": "It would have paid what was later charged back",
    "blocks_approved": "It would have blocked what a person paid",
}


def comparison_as_json(comparison: Comparison) -> dict[str, object]:
    tiers = {
        name: _total(tier.total)
        | {"why": {code: _total(total) for code, total in sorted(tier.why.items())}}
        | {"people": {did: _total(total) for did, total in tier.people.items()}}
        for name, tier in comparison.tiers.items()
    }
    return {
        "decisions": comparison.decisions,
        "tiers": tiers,
        "differences": {kind: _total(total) for kind, total in comparison.differences.items()},
        "differing": [each._asdict() for each in comparison.differing],
        "unanswered": [each._asdict() for each in comparison.unanswered],
    }


def describe_comparison(comparison: Comparison) -> Iterator[str]:
    yield "What today's policy would have done:"
    for name, tier in comparison.tiers.items():
        yield f"  {_TIERS[name]}: {_words(tier.total)}"
        for code, total in sorted(tier.why.items(), key=lambda pair: -pair[1].count):
            yield f"    {code}: {_words(total)}"
        did = [f"{_DID[did]} {total.count:,}" for did, total in tier.people.items() if total.count]
        if did:
            yield f"    Of these, {', '.join(did)}."
    yield "Where it differs from people:" if comparison.differing else "It differs from people nowhere."
    for kind, total in comparison.differences.items():
        if total.count:
            yield f"  {_DIFFERENCES[kind]}: {_words(total)}"
            yield from _examples([each for each in comparison.differing if each.kind == kind])
    if comparison.unanswered:
        yield f"Not yet answered: {len(comparison.unanswered):,}. One that stays so counts as wrong."
        yield from _examples(comparison.unanswered)


def describe_proof(assessment: Assessment) -> Iterator[str]:
    shop, proof = assessment.shop, assessment.shop.proof
    counts = f"judged: {proof.cases:,}, wrong: {proof.wrong:,}"
    if shop.wrong_rate_below < 1:
        sure = f"With {1 - proof.risk:.0%} confidence, fewer than {shop.wrong_rate_below:.2%}"
        yield f"{sure} of the refunds that today's policy pays automatically are wrong ({counts})."
    else:
        yield f"Nothing is proved yet about the refunds that today's policy pays automatically ({counts})."
    if shop.too_young:
        yield f"Another {shop.too_young:,} will count once they are {shop.mature_days} days old."
    yield f"Categories with a step ready: {len(assessment.ready):,}. `autonomy status` shows them."


def _examples(listed: list[Listed]) -> Iterator[str]:
    for each in listed[:EXAMPLES]:
        why = f" ({', '.join(each.reasons)})" if each.reasons else ""
        amount = show(each.amount, each.currency)
        yield f"    order {each.order_id} on {each.at:%Y-%m-%d}, {amount}{why}  {each.decision_id}"
    if len(listed) > EXAMPLES:
        yield f"    and {len(listed) - EXAMPLES:,} more, which --json lists"


def _total(total: Total) -> dict[str, object]:
    return {"count": total.count, "amounts": dict(sorted(total.amounts.items()))}


def _words(total: Total) -> str:
    sums = " and ".join(
        show(amount, currency) for currency, amount in sorted(total.amounts.items()) if amount
    )
    return f"{total.count:,} for {sums}" if sums else f"{total.count:,}"
