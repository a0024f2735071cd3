"""python -m experiments [NAME]... --data FOLDER"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from acutance.errors import AcutanceError
from experiments import dln, dnsr, product, theory
from experiments.lab import Lab

EXPERIMENTS = {
    "dln-methods": dln.methods,
    "dln-units": dln.units,
    "dln-code-weight": dln.code_weight,
    "dln-dictionaries": dln.dictionaries,
    "dln-lista": dln.lista,
    "dln-atoms": dln.atoms,
    "dnsr-splits": dnsr.splits,
    "dnsr-single": dnsr.single,
    "dnsr-shallow": dnsr.shallow,
    "dnsr-vdsr": dnsr.vdsr,
    "product-layers": product.layers,
    "product-routing": product.routing,
    "theory-orientation": theory.orientation,
    "theory-neuron": theory.neuron,
    "theory-mutual-coherence": theory.mutual_coherence,
    "theory-bound": theory.bound,
}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m experiments", description="Reproduce the papers.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(EXPERIMENTS))
    parser.add_argument("--data", type=Path, required=True, help="the folder of image sets")
    parser.add_argument("-o", "--output", type=Path, default=Path("runs/experiments"))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--effort", type=float, default=1, help="multiplies every run's steps")
    parser.add_argument("--quick", action="store_true", help="only check that the code runs")
    given = parser.parse_args(arguments)
    if unknown := set(given.names) - set(EXPERIMENTS):
        parser.error(f"no such experiment: {', '.join(sorted(unknown))}")
    lab = Lab(given.data, given.output, tuple(given.seeds), given.effort, given.quick)
    try:
        for name in given.names or EXPERIMENTS:
            print(lab.record(name, *EXPERIMENTS[name](lab)), flush=True)
    except AcutanceError as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
