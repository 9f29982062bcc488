"""The text of `autonomy status`."""

from collections.abc import Iterator, Sequence

from ledger.autonomy.evidence import Assessment
from ledger.autonomy.metrics.words import counted
from ledger.domain.streams.administration import Administration
from ledger.store.queries.metrics import OverBudget
from refund_ledger.autonomy import shop_words
from refund_ledger.autonomy.describing import describe_recommendation, describe_step, some_of
from refund_ledger.autonomy.holdups import holdups


def describe_status(
    assessment: Assessment, admin: Administration, budgets: Sequence[OverBudget], with_details: bool
) -> str:
    facts = shop_words.shop_facts(assessment.shop, admin)
    paragraphs = [
        [*describe_cautions(admin), *map(shop_words.describe_budget, budgets)],
        [
            shop_words.what_is_proved(assessment.shop),
            *(f"  {title}: {fact}" for title, fact in facts.items()),
        ],
        list(_steps(assessment)),
        list(map(describe_recommendation, assessment.steps)) if with_details else [],
    ]
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def describe_cautions(admin: Administration) -> Iterator[str]:
    if suspension := shop_words.describe_suspension(admin):
        yield suspension
    for watch in shop_words.watched(admin):
        yield f"Watching {watch.segment} with more audits. {watch.detail}"


def _steps(assessment: Assessment) -> Iterator[str]:
    if not assessment.steps:
        yield "No category has a step to take."
    for step in assessment.steps:
        if step.is_ready:
            yield f"{step.segment}, {describe_step(step)}: READY"
    if assessment.ready:
        yield "An admin can take them with `autonomy accept --all`."
    for sentence, steps in holdups(assessment):
        yield sentence
        names = [f"{step.segment} ({step.step})" for step in steps]
        yield f"  This holds back {counted(len(steps), 'step')}: {some_of(names)}."
