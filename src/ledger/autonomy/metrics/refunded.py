"""What was refunded, by whom and for what. It sums the books' own postings, so it ties to a close."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from ledger.autonomy.metrics.figures import Refunded, Sum, WorkSaved
from ledger.domain.streams.administration import Administration
from ledger.finance import posting
from ledger.finance.periods import Period
from ledger.store.queries import bookings, refunded
from ledger.store.queries.metrics import Scope
from ledger.store.queries.refunded import Payments


def refunds_and_work(
    scope: Scope, admin: Administration, minutes_per_refund: int
) -> tuple[dict[str, Refunded], WorkSaved]:
    period = posting.period_of(admin, Period(scope.start, scope.end))
    ours = refunded.through_the_ledger(scope, period)
    # Nobody told the ledger what a refund made elsewhere was for, so it is in no category.
    elsewhere = [] if scope.category else refunded.made_elsewhere(scope, period)
    in_shop = [] if scope.category else bookings.listed_by_the_shop(scope.connection, period)
    outside = {code: Sum(refunds=count, paid=paid, came_back=back) for code, count, paid, back in elsewhere}
    listed = {code: (proved, in_doubt) for code, proved, in_doubt in in_shop}
    currencies = {
        code: _refunded(
            [each for each in ours if each.currency == code],
            outside.get(code, Sum()),
            *listed.get(code, (0, 0)),
        )
        for code in sorted({*(each.currency for each in ours), *outside, *listed})
    }
    busiest_first = sorted(currencies.items(), key=lambda each: -each[1].total.refunds)
    return dict(busiest_first), _work_saved(ours, minutes_per_refund)


def _refunded(ours: list[Payments], outside: Sum, listed: int, listed_in_doubt: int) -> Refunded:
    reviewed = [each for each in ours if not each.is_automatic]
    return Refunded(
        total=_sum([*ours, outside]),
        automatic=_sum(each for each in ours if each.is_automatic),
        reviewed=_sum(reviewed),
        outside=outside,
        by_reviewer=_by(lambda each: each.approver or "", reviewed),
        by_reason=_by(lambda each: each.reason, ours),
        by_product=_by(lambda each: each.product, ours),
        listed=listed,
        listed_in_doubt=listed_in_doubt,
    )


def _by(key: Callable[[Payments], str], payments: list[Payments]) -> dict[str, Sum]:
    groups = defaultdict(list)
    for each in payments:
        groups[key(each)].append(each)
    sums = {name: _sum(group) for name, group in groups.items()}
    return dict(sorted(sums.items(), key=lambda each: (-each[1].paid, each[0])))


def _sum(parts: Iterable[Payments | Sum]) -> Sum:
    refunds = paid = came_back = 0
    for part in parts:
        refunds, paid, came_back = refunds + part.refunds, paid + part.paid, came_back + part.came_back
    return Sum(refunds=refunds, paid=paid, came_back=came_back)


def _work_saved(ours: list[Payments], minutes_per_refund: int) -> WorkSaved:
    automatic = [each for each in ours if each.is_automatic]
    untouched = sum(each.refunds for each in automatic if not (each.handled or each.audited))
    return WorkSaved(
        refunds=sum(each.refunds for each in ours),
        automatic=sum(each.refunds for each in automatic),
        handled=sum(each.refunds for each in automatic if each.handled and not each.audited),
        audited=sum(each.refunds for each in automatic if each.audited),
        untouched=untouched,
        minutes_per_refund=minutes_per_refund,
        hours=untouched * minutes_per_refund / 60,
    )
