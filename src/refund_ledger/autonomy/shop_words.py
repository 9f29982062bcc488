"""What holds for the whole shop, in plain words: its proof, its audits, its budgets and a suspension."""

import math
from collections.abc import Iterator

from ledger.autonomy.metrics.words import counted
from ledger.autonomy.shop_proof import ShopProof
from ledger.autonomy.weighted_bound import AUDIT_RATES
from ledger.domain.common.money import show
from ledger.domain.streams.administration import Administration
from ledger.domain.streams.autonomy import Watch
from ledger.store.queries.metrics import BUDGET_DAYS, OverBudget
from refund_ledger.autonomy.describing import at_most, describe_cases, describe_category, share


def what_is_proved(shop: ShopProof) -> str:
    if shop.wrong_rate_below == 1:
        return "Nothing is proved yet about how many automatic refunds are wrong."
    sure, bound = share(1 - shop.proof.risk), at_most(shop.wrong_rate_below)
    claim = f"We are {sure} sure that fewer than {bound} of automatic refunds are wrong."
    sums = " and ".join(_about(amount, currency) for currency, amount in sorted(shop.money_at_risk.items()))
    return f"{claim} That is at most about {sums} a month." if sums else claim


def shop_facts(shop: ShopProof, admin: Administration) -> dict[str, str]:
    """By their titles."""
    target = f"fewer than {share(1 - shop.proof.target)} wrong"
    return {
        "Evidence": (
            f"The target of {target} is {'met' if shop.is_proved else 'not met yet'}."
            f" {describe_cases(shop.proof)}."
        ),
        "Audit rate": " ".join(_audit_rate(shop, admin)),
        "When a case counts": _maturity(shop, admin),
    }


def describe_suspension(admin: Administration) -> str | None:
    if admin.autonomy.suspended is None:
        return None
    allowed = admin.policy.audit.max_overdue
    left = f"at most {allowed:,} {'is' if allowed == 1 else 'are'}" if allowed else "none is"
    return (
        f"Autonomy is suspended, so every refund goes to a person. {admin.autonomy.suspended.detail}"
        f" Judge them: it resumes by itself once {left} overdue."
    )


def watched(admin: Administration) -> list[Watch]:
    """As the latest draw found them. A demoted category has no automatic refunds to audit."""
    draw = admin.autonomy.last_audit
    return [each for each in draw.watched if each.segment not in admin.autonomy.demoted] if draw else []


def describe_budget(over: OverBudget) -> str:
    sent = (
        f"sent {counted(over.refunds, 'refund')} ({show(over.amount, over.currency)}) to review"
        f" in the last {BUDGET_DAYS} days"
    )
    if over.check == "daily_budget":
        return (
            f"The daily budget {sent}. Raising the policy's limits.{over.currency}.daily_auto"
            f" by {show(over.most_in_a_day, over.currency)} would have covered the busiest day."
        )
    return (
        f"Categories' daily caps {sent}, most of all in {describe_category(over.category)}."
        " If that is real trade, raise the policy's autonomy.least_cap (applies at once)"
        " or autonomy.max_growth (applies within a day)."
    )


def _audit_rate(shop: ShopProof, admin: Administration) -> Iterator[str]:
    """What people were given to audit comes first, because it can differ from what the proof needs."""
    draw, drawn = admin.autonomy.last_audit, None
    if draw and (refunds := sum(each.refunds for each in draw.strata)):
        drawn = round(sum(each.refunds * each.chance for each in draw.strata) / refunds, 2)
        yield f"Lately {share(drawn)} of automatic refunds."
    needs = f"The proof needs {share(shop.audit_rate)}"
    if not shop.is_proved:
        yield f"{needs} until the target is met, and less after that."
    elif shop.audit_rate == min(AUDIT_RATES):
        yield f"{needs}, which is as low as it goes."
    else:
        yield f"{needs}, and less as the evidence grows."
    if draw and drawn and drawn > max(shop.audit_rate, draw.rate or 0):
        yield f"The policy's audit settings{' and a closer watch' if draw.watched else ''} add the rest."


def _maturity(shop: ShopProof, admin: Administration) -> str:
    days = counted(shop.mature_days, "day")
    if not shop.mature_days:
        return "At once, because the policy's autonomy.mature_days is 0."
    if shop.mature_days > admin.policy.autonomy.mature_days:
        why = f"After {days}, going by how long this shop's chargebacks have taken to arrive."
    else:
        why = f"After {days}, so that a chargeback has time to arrive."
    return f"{why} Still too young: {counted(shop.too_young, 'case')}." if shop.too_young else why


def _about(minor: int, currency: str) -> str:
    """Rounded up to two digits, because an estimate should not look exact."""
    unit = 10 ** max(len(str(minor)) - 2, 0)
    whole, _, fraction = (shown := show(math.ceil(minor / unit) * unit, currency)).partition(".")
    return shown if fraction.strip("0") else whole
