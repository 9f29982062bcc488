"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
RefundId = Annotated[str, typer.Argument(metavar="REFUND_ID")]
File = Annotated[Path, typer.Argument(metavar="FILE", help="A path, or - for standard input.")]
As = Annotated[str, typer.Option("--as", metavar="NAME", help="Whose key signs it.")]
Author = Annotated[str | None, typer.Option("--as", metavar="NAME", help="Whose name goes with the note.")]
Note = Annotated[str | None, typer.Option(metavar="TEXT", help="Kept with the decision, and erasable.")]
Amount = Annotated[str | None, typer.Option(metavar="12.50", help="Pay less than was proposed.")]
Minutes = Annotated[int, typer.Option(min=1, max=239, help="How long the token lasts.")]
Output = Annotated[Path | None, typer.Option(metavar="FILE", help="Standard output by default.")]
Leg = Annotated[str | None, typer.Option(metavar="LEG_ID", help="Which leg, if several could be meant.")]


def group(parent: typer.Typer, name: str, about: str) -> typer.Typer:
    commands = typer.Typer(help=about, no_args_is_help=True, rich_markup_mode=None)
    parent.add_typer(commands, name=name)
    return commands
