"""Array to array: each model beside what it is meant to beat."""

from functools import partial

import numpy as np
import stand_ins
import torch
from measure import heading, in_turn, photograph, row

import acutance
from acutance.imaging.pixels import luma
from acutance.runtime.torch_network import load_network

PEERS = {"photo-fast": "small", "clean-fast": "small", "photo": "medium", "clean": "medium"}


def against_stand_ins():
    pixels = photograph(540, 960)
    heading("960×540, ×2", "ms", "stand-in", "tuned ms", "ratio", "eager torch ms")
    for model, size in PEERS.items():
        ours = partial(acutance.upscale, pixels, 2, model)
        mine, tuned = in_turn(ours, partial(stand_ins.tuned(size), pixels), rounds=25)
        (eager,) = in_turn(partial(stand_ins.eager(size), pixels), rounds=2)
        row(model, f"{mine:.1f}", size, f"{tuned:.1f}", f"{tuned / mine:.2f}", f"{eager:.0f}")


def by_size():
    sizes = {"64×64": (64, 64), "1 MP": (850, 1177), "24 MP": (4000, 6000)}
    heading("ms at ×2 / ×3 / ×4", *sizes)
    for model in ("photo-fast", "photo"):
        cells = []
        for size in sizes.values():
            calls = [partial(acutance.upscale, photograph(*size), s, model) for s in (2, 3, 4)]
            times = in_turn(*calls, rounds=1 if size[0] > 1000 else 5)
            cells.append(" / ".join(f"{each:.{int(each < 10)}f}" for each in times))
        row(model, *cells)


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
    against_stand_ins()
    by_size()
    heading("480×270", "ms", "reference ms", "ratio")
    for name, (ours, theirs) in {
        "dln ×2, against itself in eager torch": dln_against_eager_torch(),
        "dnsr ×3, against VDSR's shape": dnsr_against_vdsr(),
    }.items():
        row(name, f"{ours:.0f}", f"{theirs:.0f}", f"{theirs / ours:.1f}")
