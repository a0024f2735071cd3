"""Writing a trained network as a model folder, and reading one back into torch."""

import hashlib
from pathlib import Path

import msgspec
import numpy as np
import safetensors.torch
import torch

from acutance.atomic import write_atomically
from acutance.networks.base import Network
from acutance.runtime import card as cards
from acutance.runtime.openvino_core import plane_runner
from acutance.training.export import export_graph
from acutance.training.loop import Progress
from acutance.training.patches import Patches
from acutance.training.quantise import as_trained, quantise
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
        integer = _integer_graphs(graphs, network, patches)
        files |= {cards.graph_file(scale, True): graph for scale, graph in integer.items()}
        int8_loss = round(gain - _gain(integer, network, validation), 4)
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


def _integer_graphs(
    graphs: dict[int, bytes], network: Network, patches: Patches
) -> dict[int, bytes]:
    if network.in_bytes:
        return {scale: as_trained(graph) for scale, graph in graphs.items()}
    margin = max(network.radius - network.training_margin, 0)
    lows = [low[0].cpu() for step in range(_CALIBRATION_BATCHES) for low in patches.batch(step)[0]]
    pictures = [np.pad(low, margin, "symmetric") for low in lows]
    return {scale: quantise(graph, pictures) for scale, graph in graphs.items()}


def _gain(graphs: dict[int, bytes], network: Network, validation: Validation) -> float:
    runners = {scale: plane_runner(graph) for scale, graph in graphs.items()}
    return validation.gain(lambda luma, scale: torch.from_numpy(runners[scale](luma)), network)
