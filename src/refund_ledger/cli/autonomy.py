"""Commands that show what each category has earned, and widen or narrow it."""

from enum import StrEnum
from typing import Annotated

import typer

from refund_ledger.cli.options import As, Json, group
from refund_ledger.cli.output import report, report_table

app = typer.Typer()
autonomy = group(app, "autonomy", "Widen the automatic range on evidence, and narrow it on trouble.")

Category = Annotated[str, typer.Argument(metavar="CATEGORY", help="Such as damaged/home/USD.")]


class Step(StrEnum):
    limit = "limit"
    position = "position"
    restore = "restore"


@autonomy.command()
def status(
    whole_shop: Annotated[
        bool, typer.Option("--shop", help="Print one JSON object, with the shop's proof and the steps.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show each category's next steps, the evidence so far, and how many more cases are needed."""
    from ledger.autonomy.promotion import assess
    from refund_ledger.autonomy.describing import (
        describe_recommendation,
        recommendation_as_json,
        shop_as_json,
    )
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        assessment = assess(ledger)
    steps, shop = assessment.steps, {"shop": shop_as_json(assessment.shop)}
    listed = [recommendation_as_json(step) | shop for step in steps]
    text = "\n".join(map(describe_recommendation, steps)) or "No category has a step to take."
    report(shop | {"steps": listed} if whole_shop else listed, text, as_json or whole_shop)


@autonomy.command()
def accept(
    category: Category,
    name: As,
    step: Annotated[Step | None, typer.Option(help="Needed only if two are ready.")] = None,
    as_json: Json = False,
) -> None:
    """Take a step that is ready. A promotion publishes a policy version with its evidence."""
    from ledger.autonomy import categories, promotion
    from refund_ledger.autonomy.describing import describe_step, recommendation_as_json
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        segment, by = categories.segment_named(ledger.store, category), backend.admin_named(ledger, name)
        taken = promotion.accept(ledger, segment, step.value if step else None, by)
        version = ledger.admin.state().policy_version
    text = f"{segment}: {describe_step(taken)}. Policy version {version} is in force."
    report(recommendation_as_json(taken) | {"policy_version": version}, text, as_json)


@autonomy.command()
def check(as_json: Json = False) -> None:
    """Demote each category that sets off an alarm. A schedule does this each day."""
    from ledger.autonomy import demotion
    from ledger.autonomy.classifier import service as classifier
    from refund_ledger.autonomy.describing import change_as_json
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        demotions, stopped = demotion.watch(ledger), classifier.watch(ledger)
    lines = [f"Demoted {each.segment}. {each.detail}" for each in demotions]
    lines += [f"Deactivated the classifier. {stopped.detail}"] if stopped else []
    found = {"demoted": [change_as_json(each) for each in demotions], "classifier_deactivated": bool(stopped)}
    report(found, "\n".join(lines) or "No alarm.", as_json)
    raise typer.Exit(1 if lines else 0)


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
def history(as_json: Json = False) -> None:
    """List every promotion, demotion and reinstatement, and each level that a new policy changed."""
    from ledger.autonomy.changes import history as all_changes
    from refund_ledger.autonomy.describing import change_as_json
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        changes = [change_as_json(change) for change in all_changes(ledger.store)]
    report_table(changes, ["at", "category", "change", "by", "detail"], "Nothing has changed yet.", as_json)
