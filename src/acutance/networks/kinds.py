"""From a recipe's [network] table to a module."""

from acutance.errors import AcutanceError
from acutance.networks import sparse_coding
from acutance.networks.base import Network
from acutance.networks.baselines import SCN, SRCNN, VDSR, SCNSettings, SRCNNSettings, VDSRSettings
from acutance.networks.blocks import Blocks, BlocksSettings
from acutance.networks.dln import DLN, DLNSettings
from acutance.networks.dnsr import DNSR, DNSRSettings
from acutance.networks.stack import Stack, StackSettings

NetworkSettings = (
    BlocksSettings
    | DLNSettings
    | DNSRSettings
    | SCNSettings
    | SRCNNSettings
    | StackSettings
    | VDSRSettings
)


def build_network(settings: NetworkSettings, scales: tuple[int, ...]) -> Network:
    """A freshly initialised network that enlarges by each of `scales`."""
    if isinstance(settings, BlocksSettings):
        return Blocks(settings, scales)
    if isinstance(settings, StackSettings):
        return Stack(settings, scales)
    name = type(settings).__name__.removesuffix("Settings")
    if isinstance(settings, DLNSettings | SCNSettings):
        if scales != (sparse_coding.SCALE,):
            raise AcutanceError(f"{name} enlarges by 2 only; other scales go through the cascade")
        return DLN(settings) if isinstance(settings, DLNSettings) else SCN(settings)
    if len(scales) > 1:
        raise AcutanceError(f"{name} has one scale; others go through the cascade")
    if isinstance(settings, SRCNNSettings):
        return SRCNN(settings, scales[0])
    if isinstance(settings, VDSRSettings):
        return VDSR(settings, scales[0])
    return DNSR(settings, scales[0])
