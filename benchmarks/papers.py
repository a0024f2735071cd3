"""The papers' networks beside what they are meant to beat."""

from functools import partial

import numpy as np
import stand_ins
import torch
from measure import heading, in_turn, photograph, row

import acutance
from acutance.imaging.pixels import luma
from acutance.runtime.torch_network import load_network


def dln_against_eager_torch():
    pixels, network = photograph(270, 480), load_network(acutance.load_model("dln").folder)

    @torch.inference_mode()
    def eager():  # luma only, which flatters it
        padded = np.pad(luma(pixels), network.radius, "symmetric")
        return network.layer_by_layer(torch.from_numpy(padded)[None, None])

    return in_turn(partial(acutance.upscale, pixels, 2, "dln"), eager, rounds=3)


def dnsr_against_vdsr():
    """VDSR's shape with random weights, quantised and tiled by the same code as DNSR."""
    pixels, vdsr = photograph(270, 480), stand_ins.vdsr()
    return in_turn(partial(acutance.upscale, pixels, 3, "dnsr"), partial(vdsr, pixels), rounds=3)


if __name__ == "__main__":
    heading("480×270", "ms", "reference ms", "ratio")
    for name, (ours, theirs) in {
        "dln ×2, against itself in eager torch": dln_against_eager_torch(),
        "dnsr ×3, against VDSR's shape": dnsr_against_vdsr(),
    }.items():
        row(name, f"{ours:.0f}", f"{theirs:.0f}", f"{theirs / ours:.1f}")
