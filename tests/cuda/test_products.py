import numpy as np
import pytest

import autograd_core as ag
from autograd_core.backends.devices import backend_for
from autograd_core.nn import functional as F
from tests.cuda.comparison import FLOATS, assert_close, assert_matches_float64, normal, own_calls


@pytest.mark.parametrize("dtype", [*FLOATS, ag.float64])
@pytest.mark.parametrize("has_bias", [False, True])
def test_linear(dtype, has_bias):
    arrays = [normal(0, 2, 5, 24), normal(1, 16, 24), normal(2, 16) if has_bias else None]
    assert_matches_float64(F.linear, arrays, dtype, "gemm")


@pytest.mark.parametrize("layout", ["dense", "reversed", "spaced", "flipped", "shifted"])
@pytest.mark.parametrize(
    "shapes",
    [
        ((5, 7), (7, 3)),
        ((1, 7), (7, 1)),
        ((5, 1), (1, 3)),
        ((2, 1, 5, 7), (3, 7, 4)),
        ((40, 1, 2, 3), (40, 3, 2)),
    ],
)
def test_matmul(shapes, layout):
    arrays = [normal(seed, *shape) for seed, shape in enumerate(shapes)]
    assert_matches_float64(ag.matmul, arrays, ag.float32, "gemm", layout=layout)


@pytest.mark.parametrize("dtype", FLOATS)
def test_transposed_and_strided_operands_are_not_copied(dtype):
    packed = ag.tensor(normal(0, 2, 6, 3, 4, 8), dtype=dtype, device="cuda")
    query, key = (packed[:, :, part].transpose(1, 2) for part in (0, 1))
    with own_calls() as made:
        scores = query @ key.mT
    assert [call.name for call in made] == ["gemm"] * 2
    assert_close(scores, query.cpu().double() @ key.cpu().double().mT, 1e-2)


def test_complex_products():
    x = ag.tensor(normal(0, 4, 4) + 1j * normal(1, 4, 4), dtype=ag.complex64)
    np.testing.assert_allclose((x.cuda() @ x.cuda().T).cpu().numpy(), (x @ x.T).numpy(), atol=1e-5)


@pytest.mark.parametrize("wrap", [lambda function: function, ag.compile])
def test_tf32_is_used_only_on_request(wrap):
    x, square = ag.full((64, 64), 1 + 2.0**-13, device="cuda"), wrap(lambda x: x @ x)
    exact = square(x)[0, 0].item()
    ag.set_float32_matmul_precision("high")
    try:
        assert ag.get_float32_matmul_precision() == "high"
        rounded = square(x)[0, 0].item()
    finally:
        ag.set_float32_matmul_precision("highest")
    assert exact == pytest.approx(64 * (1 + 2.0**-12), rel=1e-6) == square(x)[0, 0].item()
    assert rounded == 64 or backend_for("cuda").card.architecture < 80
    with pytest.raises(ValueError, match="'fast'; use 'highest'"):
        ag.set_float32_matmul_precision("fast")


def test_bfloat16_on_a_card_without_it(monkeypatch):
    monkeypatch.setattr(backend_for("cuda").card, "architecture", 75)
    arrays = [normal(0, 5, 24), normal(1, 16, 24), normal(2, 16)]
    assert_matches_float64(F.linear, arrays, ag.bfloat16, "gemm")
    with own_calls() as made:
        F.linear(*[ag.tensor(each, dtype=ag.bfloat16, device="cuda") for each in arrays])
    products = [call for call in made if call.name == "gemm"]
    assert {access.array.dtype.name for call in products for access in call.accesses} == {"float32"}


@pytest.mark.parametrize("wrap", [lambda function: function, ag.compile])
def test_convolutions_have_their_own_switch_for_tf32(emulator, monkeypatch, wrap):
    x, weight = ag.full((1, 32, 8), 1 + 2**-15, device="cuda"), ag.ones(32, 32, 1, device="cuda")
    both = wrap(lambda: (weight[..., 0] @ x[0], ag.nn.functional.conv1d(x, weight)))
    monkeypatch.setattr(ag.backends.settings, "cudnn_tf32", None)  # So that it is put back.
    for in_products in (True, False):
        monkeypatch.setattr(ag.backends.cuda.matmul, "allow_tf32", in_products)
        ag.backends.cudnn.allow_tf32 = not in_products
        assert [each.cpu().max().item() == 32 for each in both()] == [in_products, not in_products]


def test_tf32_is_not_asked_of_a_card_without_it(monkeypatch):
    monkeypatch.setattr(backend_for("cuda").card, "architecture", 75)
    monkeypatch.setattr(ag.backends.cuda.matmul, "allow_tf32", True)
    x = ag.full((48, 48), 1 + 2.0**-13, device="cuda")
    assert (x @ x)[0, 0].item() == pytest.approx(48 * (1 + 2.0**-12), rel=1e-6)
