"""acutance models"""

from typing import Annotated

import msgspec
from typer import Argument, Option

from acutance.cli.terminal import printable
from acutance.runtime.card import read_card
from acutance.runtime.catalog import DEFAULT_MODEL, find_model, model_folders


def models(
    names: Annotated[
        list[str] | None,
        Argument(metavar="[NAME_OR_PATH]...", description="Default: every listed model."),
    ] = None,
    as_json: Annotated[bool, Option("--json", description="Print the whole cards.")] = False,
) -> None:
    """List the models: what each is for, and what it was trained on."""
    cards = {name: read_card(find_model(name)) for name in names or model_folders()}
    if as_json:
        print(msgspec.json.format(msgspec.json.encode(list(cards.values()))).decode())
        return
    for name, card in cards.items():
        training, scales = card.training, " ".join(f"x{scale}" for scale in card.scales)
        for line in (
            f"{name}{' (default)' * (name == DEFAULT_MODEL)}: {card.description}",
            f"  {scales}, {card.parameters:,} parameters, radius {card.radius}, "
            f"{'int8' if card.int8 else 'float'}",
            f"  trained for {training.steps:,} steps ({training.minutes:g} minutes) "
            f"on {', '.join(training.data)}",
            f"  terms: {training.terms}",
        ):
            print(printable(line))
