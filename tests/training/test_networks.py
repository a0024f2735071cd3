import numpy as np
import pytest
import torch
from support import photo
from torch.func import functional_call

from acutance.networks.base import bicubic, trim
from acutance.networks.blocks import Blocks, BlocksSettings
from acutance.networks.dictionary import DictionaryLayer, soft_threshold
from acutance.networks.dln import DLN, DLNSettings
from acutance.networks.stack import Stack, StackSettings
from acutance.runtime.openvino_core import plane_runner
from acutance.training.export import export_graph
from acutance.training.quantise import as_trained


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def luma(side):
    return torch.from_numpy(photo(side, side)[..., 1] / np.float32(255))[None, None]


def test_soft_thresholding_is_torchs_and_is_defined_at_zero():
    values = torch.tensor([-2, -0.3, 0, 0.5, 3])
    assert torch.equal(soft_threshold(values, torch.tensor(0.5)), torch.nn.Softshrink(0.5)(values))


@torch.no_grad()
def test_many_units_recover_a_planted_sparse_code():
    layer = DictionaryLayer(40, 60, units=2000, threshold=0.003)
    planted = torch.zeros(60)
    planted[[3, 17, 41]] = torch.tensor([1.5, -2, 1])
    codes = layer(layer.dictionary @ planted)
    assert codes.nonzero().flatten().tolist() == [3, 17, 41]
    assert torch.allclose(codes, planted, atol=0.03)


def test_the_layers_gradients_match_finite_differences():
    layer, features = DictionaryLayer(5, 7, units=3).double(), torch.randn(4, 5).double()
    names, values = zip(*layer.named_parameters(), strict=True)

    def codes(*parameters):
        return functional_call(layer, dict(zip(names, parameters, strict=True)), features)

    assert torch.autograd.gradcheck(codes, values)


def test_every_unit_contributes_to_the_dictionarys_gradient():
    """Sum each unit's γ[(f − Dα)uᵀ − Duαᵀ], and compare with autograd."""
    layer, features = DictionaryLayer(6, 9, units=3, threshold=0.02), torch.randn(6)
    layer(features).sum().backward()
    atoms, step = layer.dictionary.detach(), layer.log_step.detach().exp()
    codes = [torch.zeros(9)]
    for _ in range(3):
        moved = codes[-1] + step * atoms.T @ (features - atoms @ codes[-1])
        codes.append(soft_threshold(moved, torch.tensor(0.02)))
    upstream, shares = torch.ones(9), []
    for before, after in zip(codes[-2::-1], codes[:0:-1], strict=True):
        u = upstream * (after != 0)
        shares.append(step * ((features - atoms @ before).outer(u) - (atoms @ u).outer(before)))
        upstream = u - step * atoms.T @ atoms @ u
    (expected,) = torch.autograd.grad(layer.dictionary, layer.directions, sum(shares))
    assert all(share.abs().max() > 1e-3 for share in shares)
    assert torch.allclose(layer.directions.grad, expected, atol=1e-5)


@pytest.mark.parametrize("units", [1, 2, 5])
@pytest.mark.parametrize("training", [False, True])
def test_folding_changes_neither_dln_nor_its_gradients(units, training):
    network = DLN(DLNSettings(units=units)).train(training).double()
    folded, plain = network(luma(20).double(), 2), network.layer_by_layer(luma(20).double())
    assert torch.allclose(folded, plain, atol=1e-7)
    atoms = network.low_layer.directions
    first, second = (torch.autograd.grad(each.square().sum(), atoms)[0] for each in (folded, plain))
    assert torch.allclose(first, second, atol=1e-7)


def test_dln_has_the_papers_sizes():
    shapes = {name: tuple(value.shape) for name, value in DLN(DLNSettings()).named_parameters()}
    assert (shapes["extraction"], shapes["aggregation"]) == ((100, 81), (100, 25))
    assert shapes["low_layer.directions"] == shapes["high_layer.directions"] == (100, 128)


def test_only_the_code_term_reads_the_sharp_picture():
    network, low = DLN(DLNSettings(code_weight=1)), luma(20)
    network.high_layer.load_state_dict(network.low_layer.state_dict())
    high = bicubic(torch.nn.functional.pad(low, (2,) * 4, "replicate"), 2)
    sharper = high + 0.05 * torch.randn_like(high)

    def code_term(target):
        error = network(low, 2) - trim(target, 2 * network.radius)
        return network.loss(low, target, 2) - error.square().mean()

    assert code_term(high).item() == pytest.approx(0, abs=1e-6)
    assert code_term(sharper) > 1e-3
    gradient = torch.autograd.grad(
        network(low, 2).sum(), network.high_layer.log_step, allow_unused=True
    )
    assert gradient == (None,)


@pytest.mark.parametrize("head", [1, 3])
@torch.no_grad()
def test_a_stack_ignores_brightness_and_contrast(head):
    network = Stack(StackSettings(8, (1, 2), head), (3,)).eval()
    network.heads["x3"].normal_()
    assert network(luma(30), 3).shape[-1] == 3 * (30 - 2 * network.radius)
    assert torch.allclose(
        network(0.1 * luma(30) + 0.5, 3), 0.1 * network(luma(30), 3) + 0.5, atol=1e-4
    )


def blocks(spans, scales=(3,)):
    network = Blocks(BlocksSettings(8, 2, spans), scales)
    for chain in network.chains.values():
        chain.head.data.normal_(std=0.1)
    return network


@torch.no_grad()
def test_blocks_ignore_brightness_and_contrast():
    network = blocks((1, 0, 2, 1)).eval()
    assert network(luma(30), 3).shape[-1] == 3 * (30 - 2 * network.radius)
    assert torch.allclose(
        network(0.1 * luma(30) + 0.5, 3), 0.1 * network(luma(30), 3) + 0.5, atol=1e-4
    )


@pytest.mark.parametrize("spans", [(1, 1), (1, 0, 2), (3, 1, 1, 0)])
@torch.no_grad()
def test_blocks_train_as_their_integer_and_float_graphs_run(spans):
    """The contrast saturates bytes, so the two graphs differ, and each must match its own."""
    network, side = blocks(spans), 40
    picture = 8 * luma(side + 2 * network.radius)
    in_bytes, in_float = network.detail(trim(picture, network.radius - 2).repeat(2, 1, 1, 1), 3)
    graph = export_graph(network, 3)
    integer, exact = (
        torch.from_numpy(plane_runner(each)(picture[0, 0].numpy()))
        for each in (as_trained(graph), graph)
    )
    apart = trim(integer - exact, 4).std()
    assert trim(integer - in_bytes, 4).std() < apart / 20
    assert trim(exact - in_float, 4).std() < apart / 20


def test_a_new_scale_starts_at_bicubic_with_the_largest_ones_layers():
    old, new = blocks((1, 1), (2, 3)), Blocks(BlocksSettings(8, 2, (1, 1)), (2, 5))
    new.start_from(old.state_dict())
    assert torch.equal(new.chains["x2"].head, old.chains["x2"].head)
    assert torch.equal(new.chains["x5"].hidden[0], old.chains["x3"].hidden[0])
    assert not new.chains["x5"].head.any()


def test_harm_weighs_only_patches_that_are_worse_than_bicubic():
    plain, wary = blocks((1, 1)), blocks((1, 1))
    wary.load_state_dict(plain.state_dict())
    wary.harm, low = 3, luma(20)
    framed = lambda high: torch.nn.functional.pad(high.detach(), (6,) * 4)  # noqa: E731
    better, worse = framed(plain(low, 3)), framed(bicubic(low, 3))
    assert wary.loss(low, better, 3) == plain.loss(low, better, 3)
    assert wary.loss(low, worse, 3) > plain.loss(low, worse, 3)
