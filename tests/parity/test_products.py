"""einsum and the other products, against PyTorch and NumPy."""

import numpy as np
import pytest

import autograd_core as ag
from autograd_core.backends.generic import distances
from tests.parity.expressions import assert_same, assert_same_error


@pytest.mark.parametrize(
    "code",
    [
        "lib.einsum('...ij , ...jk', real(2, 1, 3, 4), real(5, 4, 2))",
        "lib.einsum('i...i->...', real(3, 2, 4, 3))",
        "lib.einsum('...i->i', real(2, 3))",
        "lib.einsum('iij,jjj->ji', cplx(2, 2, 3), cplx(3, 3, 3))",
        "lib.einsum('bA,Ac,,cd', [real(2, 3), real(3, 4), real(), real(4, 2)])",
        "lib.einsum(real(2, 3), [..., 30], real(3, 4), [30, 1], [1, ...])",
        "lib.einsum(real(2, 3), [40, 1])",
        "lib.einsum('i,j', real(2).float(), real(3))",
        "lib.einsum('ij->i', lib.ones(2, 3).int())",
        "lib.einsum('bi,bi->b', lib.ones(2, 3).int(), lib.ones(2, 3).int())",
        "lib.tensordot(real(2, 1), real(3, 2), 1)",
        "lib.tensordot(real(2, 3, 4), real(4, 2), lib.tensor([[0, -1], [1, 0]])).view(-1)",
        "lib.inner(cplx(2, 3), cplx(4, 2, 3))",
        "cplx(3).vdot(cplx(3))",
        "real(2, 3).kron(real(2, 1, 2))",
        "real(2).ger(real(3))",
        "real(2, 3).__rmatmul__(real(4, 2))",
        "lib.addmm(real(2) + nan, real(3, 4), real(4, 2), beta=0, alpha=2)",
        "lib.addmv(lib.full((3,), nan).double(), real(3, 4), real(4), beta=0)",
        "lib.addr(lib.full((1,), inf), real(3), real(4), beta=0)",
        "(real(3, 2) * 1).addmm_(real(3, 4), real(4, 2), beta=0.5, alpha=2)",
        "(real(3) * 1).addmv_(real(3, 4), real(4), beta=0)",
        "(real(3, 2) * 1).addr_(real(3), real(2), alpha=3)",
        "(real(3, 2) * 1).addbmm_(real(5, 3, 4), real(5, 4, 2))",
        "(real(5, 3, 2) * 1).baddbmm_(real(5, 3, 4), real(5, 4, 2), beta=2)",
        "lib.addr(lib.eye(2) > 0, lib.ones(2) > 0, lib.ones(2) > 0, beta=True, alpha=False)",
        "lib.cdist(real(2, 30, 3), real(4, 3))",
        "lib.cdist(real(2, 0), real(3, 0), inf).detach()",
    ],
)
def test_values_and_gradients(code):
    assert_same(code)


@pytest.mark.parametrize(
    "code",
    [
        *(
            f"lib.einsum({equation!r}, real(2, 3))"
            for equation in ["ii", "i", "ijk...", "i,j", "ij->k", "ij->ii", "i1", "......", "i-j"]
        ),
        "lib.einsum('i,i', real(2), real(3))",
        "lib.einsum('i,i', real(2), real(2).float())",
        "lib.einsum('i')",
        "lib.einsum(real(2), [52])",
        "lib.tensordot(real(2, 3), real(2, 3), 1)",
        "lib.tensordot(real(2), real(2), 2)",
        "lib.tensordot(real(2, 2), real(2, 2), ([0], [0, 1]))",
        "lib.inner(real(1), real(3))",
        "lib.addmm(real(2, 2, 2), real(2, 2), real(2, 2))",
        "lib.addmm(real(2).float(), real(2, 2), real(2, 2))",
        "lib.baddbmm(real(2), real(1, 2, 2), real(3, 2, 2))",
        "lib.addr(*[lib.ones(2).long()] * 3, alpha=0.5)",
        "lib.addr(*[lib.ones(2)] * 3, alpha=True)",
        "lib.cdist(real(2, 3), real(2, 4))",
        "lib.cdist(real(2, 3), real(2, 3), -1)",
        "lib.cdist(real(2, 3), real(2, 3), compute_mode='mm')",
    ],
)
def test_errors(code):
    assert_same_error(code)


def test_random_equations_agree_with_numpy():
    rng = np.random.default_rng(0)
    for _ in range(300):
        sizes = dict(zip("abcde", rng.choice([0, 1, 2, 2, 3, 3, 4, 4], 5), strict=True))
        terms = [rng.choice(list(sizes), rng.integers(4)) for _ in range(rng.integers(1, 7))]
        arrays = []
        for term in terms:
            own = {label: 1 if rng.random() < 0.1 else sizes[label] for label in sizes}
            arrays.append(rng.normal(size=[own[label] for label in term]))
        output = [each for each in rng.permutation(sorted(set().union(*terms))) if rng.integers(2)]
        equation = f"{','.join(map(''.join, terms))}->{''.join(output)}"
        got, expected = ag.einsum(equation, *map(ag.tensor, arrays)), np.einsum(equation, *arrays)
        np.testing.assert_allclose(got.numpy(), expected, atol=1e-10, err_msg=equation, strict=True)


@pytest.mark.parametrize("equation", ["i,j,i,j", "i,j,k,i,j,k"])
def test_the_order_avoids_huge_intermediates(equation):
    vectors = [ag.ones(10**6, dtype=ag.float64)] * len(equation.split(","))
    assert ag.einsum(equation, vectors).item() == 1e3 ** len(vectors)


def test_einsum_of_one_operand_is_a_view():
    x = ag.zeros(2, 2)
    ag.einsum("ii->i", x).fill_(1)
    assert x.tolist() == [[1, 0], [0, 1]] and ag.einsum("ij", x) is not x


def test_a_half_product_is_scaled_before_it_is_rounded():
    x = ag.full((1, 1, 4), 256.0, dtype=ag.float16)
    assert ag.baddbmm(x.new_zeros(()), x, x.mT, beta=0, alpha=1 / 8).item() == 32768


@pytest.mark.parametrize("mode", ["use_mm_for_euclid_dist", "donot_use_mm_for_euclid_dist"])
def test_cdist_near_zero(mode):
    x = (ag.randn(40, 16) + 10).requires_grad_()
    near = x.detach() + 1e-3
    expected = np.linalg.norm(near.double().numpy() - x.detach().double().numpy(), axis=1)
    got = ag.cdist(x.detach(), near, compute_mode=mode).diagonal()
    np.testing.assert_allclose(got, expected, 1e-5)
    own = ag.cdist(x, x, compute_mode=mode).diagonal()
    own.sum().backward()
    assert not own.any() and not x.grad.any()


def test_cdist_in_several_blocks(monkeypatch):
    monkeypatch.setattr(distances, "_DIFFERENCES_AT_ONCE", 50)
    assert_same("lib.cdist(real(2, 7, 3), real(4, 3), 1.5)")
