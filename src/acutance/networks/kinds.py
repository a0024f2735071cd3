"""From a recipe's [network] table to a module."""

from acutance.errors import AcutanceError
from acutance.networks import dln
from acutance.networks.base import Network
from acutance.networks.dnsr import DNSR, DNSRSettings
from acutance.networks.stack import Stack, StackSettings

NetworkSettings = dln.DLNSettings | DNSRSettings | StackSettings


def build_network(settings: NetworkSettings, scales: tuple[int, ...]) -> Network:
    """A freshly initialised network that enlarges by each of `scales`."""
    if isinstance(settings, StackSettings):
        return Stack(settings, scales)
    if isinstance(settings, DNSRSettings):
        if len(scales) > 1:
            raise AcutanceError("a DNSR has one scale; others go through the cascade")
        return DNSR(settings, scales[0])
    if scales != (dln.SCALE,):
        raise AcutanceError("a DLN enlarges by 2 only; other scales go through the cascade")
    return dln.DLN(settings)
