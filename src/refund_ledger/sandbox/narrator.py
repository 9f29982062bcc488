"""How the demo prints."""

from textwrap import indent

from rich.console import Console

from ledger.domain.order_stream.verdict import Verdict

_COLOURS = {"auto": "green", "review": "yellow", "block": "red"}


class Narrator:
    def __init__(self, console: Console) -> None:
        self._console = console

    def scene(self, title: str) -> None:
        self._console.print(f"\n{title}", style="bold")

    def say(self, text: str, style: str | None = None) -> None:
        self._console.print(indent(text, "   "), style=style)

    def verdict(self, verdict: Verdict) -> Verdict:
        references = [leg.reference for leg in verdict.legs if leg.reference]
        self._console.print(f"   {verdict.tier:<8} {verdict.status}", style=_COLOURS[verdict.tier], end="")
        self._console.print("".join(f" ({note})" for note in references or verdict.reasons), end="")
        self._console.print(f'  "{verdict.message}"', style="dim")
        return verdict
