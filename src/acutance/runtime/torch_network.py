"""Reading a model's weights into torch."""

from pathlib import Path

import msgspec
import safetensors.torch

from acutance.errors import AcutanceError, first_line
from acutance.networks.base import Network
from acutance.networks.kinds import NetworkSettings, build_network
from acutance.runtime import card as cards


def stored_settings(folder: Path) -> NetworkSettings:
    try:
        settings = cards.read_card(folder).training.recipe["network"]
        converted: NetworkSettings = msgspec.convert(settings, NetworkSettings)
    except (KeyError, msgspec.ValidationError) as error:
        raise AcutanceError(f"{folder}: unknown network: {first_line(error)}") from error
    return converted


def load_weights(network: Network, folder: Path) -> None:
    """Start `network` from a model's weights. A scale that the model lacks starts at bicubic."""
    content = cards.read_part(folder, cards.read_card(folder), cards.WEIGHTS_FILE)
    try:
        network.start_from(safetensors.torch.load(content))
    except RuntimeError as error:
        raise AcutanceError(f"{folder}: its network differs from the recipe's") from error


def load_network(folder: Path) -> Network:
    """A model as a torch module."""
    network = build_network(stored_settings(folder), cards.read_card(folder).scales)
    load_weights(network, folder)
    return network.eval()
