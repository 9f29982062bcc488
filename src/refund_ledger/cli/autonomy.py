"""Commands that show what each category has earned, and widen or narrow it."""

from enum import StrEnum
from typing import Annotated

import typer

from refund_ledger.cli.options import As, Json, group
from refund_ledger.cli.output import report, report_table

app = typer.Typer()
autonomy = group(app, "autonomy", "Widen the automatic range on evidence, and narrow it on trouble.")

_SUCH_AS = "Such as damaged/home/USD."
Category = Annotated[str, typer.Argument(metavar="CATEGORY", help=_SUCH_AS)]


class Step(StrEnum):
    limit = "limit"
    position = "position"
    restore = "restore"


@autonomy.command()
def status(
    whole_shop: Annotated[
        bool, typer.Option("--shop", help="Print one JSON object, with the shop's proof and the steps.")
    ] = False,
    details: Annotated[bool, typer.Option("--details", help="Add the evidence for every step.")] = False,
    as_json: Json = False,
) -> None:
    """Show what is proved, which steps are ready, and what holds the others back."""
    from ledger.autonomy.metrics.measuring import over_budget
    from ledger.autonomy.promotion import assess
    from refund_ledger.autonomy.describing import recommendation_as_json, shop_as_json
    from refund_ledger.autonomy.status_report import describe_status
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        assessment, admin, budgets = assess(ledger), ledger.admin.state(), over_budget(ledger.store)
    shop = {"shop": shop_as_json(assessment.shop)}
    steps = [recommendation_as_json(step) | shop for step in assessment.steps]
    text = describe_status(assessment, admin, budgets, details)
    report(shop | {"steps": steps} if whole_shop else steps, text, as_json or whole_shop)


@autonomy.command()
def accept(
    name: As,
    category: Annotated[str | None, typer.Argument(metavar="[CATEGORY]", help=_SUCH_AS)] = None,
    step: Annotated[Step | None, typer.Option(help="Needed only if two are ready.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Take one ready step in every category.")] = False,
    as_json: Json = False,
) -> None:
    """Take a step that is ready, or all of them. A promotion publishes a policy version with its evidence."""
    from ledger.autonomy import categories, promotion
    from ledger.domain.common.errors import BadInput
    from refund_ledger.autonomy.describing import describe_step, recommendation_as_json
    from refund_ledger.cli import backend

    if every == (category is not None) or (every and step):
        raise BadInput("Give either a category, with --step if it needs one, or --all.")
    with backend.ledger() as ledger:
        by = backend.admin_named(ledger, name)
        if category is None:
            taken = promotion.accept_all(ledger, by)
        else:
            segment = categories.segment_named(ledger.store, category)
            taken = [promotion.accept(ledger, segment, step.value if step else None, by)]
        version = ledger.admin.state().policy_version
    text = "\n".join(f"{each.segment}: {describe_step(each)}." for each in taken) or "No step is ready."
    records = [recommendation_as_json(each) | {"policy_version": version} for each in taken]
    report(records if every else records[0], f"{text} Policy version {version} is in force.", as_json)


@autonomy.command()
def check(as_json: Json = False) -> None:
    """Demote each category that sets off an alarm, and look for overdue audits. A schedule does it daily."""
    from ledger.autonomy import demotion
    from ledger.autonomy.classifier import service as classifier
    from refund_ledger.autonomy import shop_words
    from refund_ledger.autonomy.describing import change_as_json
    from refund_ledger.autonomy.status_report import describe_cautions
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        demotions = demotion.watch(ledger)
        narrowed, stopped = classifier.narrow(ledger), classifier.watch(ledger)
        admin = ledger.admin.state()
    alarms = [f"Demoted {each.segment}. {each.detail}" for each in demotions]
    alarms += [f"The classifier lost {each.segment}. {each.detail}" for each in narrowed]
    alarms += [f"Deactivated the classifier. {stopped.detail}"] if stopped else []
    found = {
        "demoted": [change_as_json(each) for each in demotions],
        "classifier_narrowed": [str(each.segment) for each in narrowed],
        "classifier_deactivated": bool(stopped),
        "suspended": admin.autonomy.suspended.model_dump() if admin.autonomy.suspended else None,
        "watched": [
            {"category": str(each.segment), "cause": each.cause, "detail": each.detail}
            for each in shop_words.watched(admin)
        ],
    }
    report(found, "\n".join([*alarms, *describe_cautions(admin)]) or "No alarm.", as_json)
    raise typer.Exit(1 if alarms else 0)


@autonomy.command()
def demote(category: Category, name: As, as_json: Json = False) -> None:
    """Send a category back to review."""
    from ledger.autonomy import categories, demotion
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        segment = categories.segment_named(ledger.store, category)
        demotion.demote(ledger, segment, backend.admin_named(ledger, name))
    report({"category": str(segment), "demoted": True}, f"A person now reviews all of {segment}.", as_json)


@autonomy.command()
def reinstate(category: Category, name: As, as_json: Json = False) -> None:
    """Undo a demotion without evidence, as for a false alarm."""
    from ledger.autonomy import categories, demotion
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        segment = categories.segment_named(ledger.store, category)
        demotion.reinstate(ledger, segment, backend.admin_named(ledger, name))
    report({"category": str(segment), "demoted": False}, f"{segment} is back at its level.", as_json)


@autonomy.command()
def history(
    whole_shop: Annotated[
        bool, typer.Option("--shop", help="Put suspensions in the JSON too. They have no category.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List every promotion, demotion, reinstatement and suspension, and each level that a policy changed."""
    from ledger.autonomy.changes import whole_history
    from refund_ledger.autonomy.describing import change_as_json
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        changes = [change_as_json(change) for change in whole_history(ledger.store)]
    if as_json and not whole_shop:  # Programs rely on each entry having a category.
        changes = [change for change in changes if change["category"]]
    report_table(changes, ["at", "category", "change", "by", "detail"], "Nothing has changed yet.", as_json)
