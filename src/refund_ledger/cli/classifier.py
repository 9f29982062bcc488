"""Commands for the escalation classifier and the screening model."""

from pathlib import Path
from typing import Annotated

import typer

from refund_ledger.cli.options import As, Json, group
from refund_ledger.cli.output import report, write_out

app = typer.Typer()
classifier = group(app, "classifier", "Train, activate and watch the escalation classifier.")
screening = group(app, "screening", "Teach the screening model with your own examples.")


@classifier.command()
def train(as_json: Json = False) -> None:
    """Fit a model to what people decided. It changes nothing until it is activated."""
    from ledger.autonomy.classifier import service
    from refund_ledger.autonomy.classifier_report import describe_trial
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        trained, trial = service.train(ledger)
    report(
        trained.model_dump(mode="json") | {"shadow": trial.model_dump(mode="json")},
        f"Model {trained.model_version} learnt from {trained.cases:,} cases up to"
        f" {trained.trained_until:%Y-%m-%d}, and is in shadow.\n{describe_trial(trial)}",
        as_json,
    )


@classifier.command()
def activate(
    version: Annotated[int, typer.Argument(metavar="VERSION")],
    band: Annotated[
        list[str], typer.Option(metavar="USD=200.00", help="The most that it may clear. One per currency.")
    ],
    name: As,
    as_json: Json = False,
) -> None:
    """Let a model clear cases inside a band, if later cases show that it is safe."""
    from ledger.autonomy.classifier import service
    from refund_ledger.autonomy.classifier_report import describe_trial
    from refund_ledger.cli import backend

    tops = _read_band(band)
    with backend.ledger() as ledger:
        trial = service.activate(ledger, version, tops, backend.admin_named(ledger, name))
    report(trial.model_dump(mode="json"), f"{describe_trial(trial)}\nModel {version} is active.", as_json)


@classifier.command()
def deactivate(name: As, as_json: Json = False) -> None:
    """Put the active model back in shadow."""
    from ledger.autonomy.classifier import service
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        service.deactivate(ledger, backend.admin_named(ledger, name))
    report({"active": None}, "No model is active now.", as_json)


@classifier.command()
def status(as_json: Json = False) -> None:
    """Show the models, how the latest does in shadow, and how the active one has done."""
    from ledger.autonomy.classifier import service
    from refund_ledger.autonomy.classifier_report import describe_status
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        found = service.status(ledger)
    report(found.model_dump(mode="json"), describe_status(found), as_json)


def _read_band(options: list[str]) -> dict[str, int]:
    from ledger.domain.common.errors import BadInput, naming
    from ledger.domain.common.money import parse_typed

    band = {}
    with naming("--band"):
        for option in options:
            code, equals, amount = option.partition("=")
            currency = code.strip().upper()
            if not equals or len(currency) != 3:
                raise BadInput(f"{option[:40]!r} should be a currency and an amount, such as USD=200.00")
            if currency in band:
                raise BadInput(f"{currency} is given twice")
            band[currency] = parse_typed(amount, currency)
    return band


@screening.command("train")
def train_screening(
    out: Annotated[Path, typer.Option(metavar="HEAD.json", help="Where to write the head.")],
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE]...", help="Your examples, as JSON Lines or CSV.")
    ] = None,
    false_alarms: Annotated[
        int, typer.Option(min=1, max=50, help="How many in 100 ordinary messages may raise a signal.")
    ] = 7,
    as_json: Json = False,
) -> None:
    """Fit a head to the built-in examples and yours, and report how it does. It needs no database."""
    from refund_ledger.screening import examples, needing_the_extra
    from refund_ledger.settings import from_environment

    own, settings = examples.read(files or []), from_environment()
    with needing_the_extra():
        from refund_ledger.screening import training
    head, results = training.train(own, settings.screening_encoder, settings.folder, false_alarms / 100)
    write_out([head.model_dump_json(), "\n"], out)
    report(
        {"head": str(out), "results": [result._asdict() for result in results]},
        "\n".join(
            [
                "In cross-validation, each example was judged by a head that had not seen it:",
                *map(str, results),
                f"To use it, set REFUND_LEDGER_SCREENING=model and REFUND_LEDGER_SCREENING_HEAD={out}.",
            ]
        ),
        as_json,
    )
