"""Writing a trained network as a model folder, and reading one back into torch."""

import hashlib
from pathlib import Path

import msgspec
import numpy as np
import safetensors.torch
import torch

from acutance.atomic import write_atomically
from acutance.errors import AcutanceError, first_line
from acutance.networks.base import Network
from acutance.networks.kinds import NetworkSettings, build_network
from acutance.runtime import card as cards
from acutance.runtime.openvino_engine import OpenVINOEngine
from acutance.training.export import export_graph
from acutance.training.loop import Progress
from acutance.training.patches import Patches
from acutance.training.quantise import quantise
from acutance.training.recipe import Recipe
from acutance.training.validation import Validation

_CALIBRATION_BATCHES = 12


def publish(
    network: Network,
    recipe: Recipe,
    progress: Progress,
    patches: Patches,
    validation: Validation,
    folder: Path,
) -> cards.Card:
    network.calibrate(lambda: validation.network_gain(network))
    gain = validation.network_gain(network)
    graphs = {scale: export_graph(network, scale) for scale in recipe.distinct_scales}
    files = {cards.graph_file(scale, False): graph for scale, graph in graphs.items()}
    # Copies, because safetensors refuses weights that two layers share.
    weights = {name: tensor.clone() for name, tensor in network.state_dict().items()}
    files[cards.WEIGHTS_FILE] = safetensors.torch.save(weights)
    int8_loss = None
    if recipe.quantise:
        lows = [low[0] for step in range(_CALIBRATION_BATCHES) for low in patches.batch(step)[0]]
        pictures = [
            np.pad(low, max(network.radius - network.training_margin, 0), "symmetric")
            for low in lows
        ]
        integer = {scale: quantise(graph, pictures) for scale, graph in graphs.items()}
        files |= {cards.graph_file(scale, True): graph for scale, graph in integer.items()}
        int8_loss = round(gain - _gain(integer, network.radius, validation), 4)
    card = cards.Card(
        name=recipe.name,
        description=recipe.description,
        scales=recipe.distinct_scales,
        radius=network.radius,
        tile=network.tile,
        parameters=sum(parameter.numel() for parameter in network.parameters()),
        int8=recipe.quantise,
        branches=network.branches,
        training=cards.Training(
            data=recipe.data.train,
            terms=recipe.data.terms,
            steps=progress.step,
            minutes=round(progress.seconds / 60, 1),
            validation_gain=round(gain, 4),
            int8_loss=int8_loss,
            recipe=msgspec.to_builtins(recipe),
        ),
        sha256={name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
    )
    # The card goes last: its checksums vouch for the rest.
    files[cards.CARD_FILE] = msgspec.json.format(msgspec.json.encode(card)) + b"\n"
    for name, content in files.items():
        write_atomically(folder / name, content)
    return card


def _gain(graphs: dict[int, bytes], radius: int, validation: Validation) -> float:
    engines = {scale: OpenVINOEngine(graph) for scale, graph in graphs.items()}
    return validation.gain(lambda luma, scale: torch.from_numpy(engines[scale](luma)), radius)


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
        missing, _ = network.load_state_dict(safetensors.torch.load(content), strict=False)
        if any(not name.startswith("heads.") for name in missing):
            raise RuntimeError
    except RuntimeError as error:
        raise AcutanceError(f"{folder}: its network differs from the recipe's") from error


def load_network(folder: Path) -> Network:
    """A model as a torch module."""
    network = build_network(stored_settings(folder), cards.read_card(folder).scales)
    load_weights(network, folder)
    return network.eval()
