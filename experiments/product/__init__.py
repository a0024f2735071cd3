"""The ideas behind the product models, each against a plain stack of the same running time."""

from experiments.product.layers import layers
from experiments.product.routing import routing

__all__ = ["layers", "routing"]
