"""Writes through `view_as_real` and `view_as_complex`, under every transform."""

import numpy as np
import pytest

import autograd_core as ag

torch = pytest.importorskip("torch")


def through_pairs(lib, x):
    base = x * 2
    z = lib.view_as_complex(base)
    z[1:].mul_(z[0] + 1j)
    base[0] += 1
    return base * z.abs()[..., None]


def through_parts(lib, x):
    z = lib.complex(x[..., 0], x[..., 1]) * 1j
    parts = lib.view_as_real(z.t())
    parts[1, :, 1] = x[:, 0, 0] ** 2
    lib.view_as_complex(parts[2:]).mul_(2 - 1j)
    return lib.view_as_real(z * z)


def through_a_transposed_base(lib, x):
    base = x.permute(2, 0, 1) * 2  # Its gradient is row-major, and so has no pairs.
    z = lib.view_as_complex(base.permute(1, 2, 0)).view(-1)
    z[2:7] = z[7:].clone() * 1j
    z.imag[0] = x[0, 0, 0]
    return base.contiguous() ** 2


def through_a_slice_of_a_flat_view(lib, x):
    z = lib.complex(x[..., 0], x[..., 1]).t() * 2
    lib.view_as_real(z.t()).view(-1)[3:9].mul_(x[0, 0, 1])
    return lib.view_as_real(z.contiguous() ** 2)


PROGRAMS = [through_pairs, through_parts, through_a_transposed_base, through_a_slice_of_a_flat_view]
X, TANGENT = np.random.default_rng(0).standard_normal((2, 3, 4, 2))


def with_gradient(lib, program, x):
    x = x.detach().requires_grad_()
    out = program(lib, x)
    return out, lib.autograd.grad(out.sin().sum(), x)[0]


def assert_same(ours, theirs):
    for got, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(got.detach().cpu().numpy(), expected.detach().numpy(), 1e-9)


@pytest.mark.parametrize("program", PROGRAMS)
def test_values_and_gradients(program):
    assert_same(*[with_gradient(lib, program, lib.tensor(X)) for lib in (ag, torch)])


@pytest.mark.parametrize("program", PROGRAMS)
def test_jvp(program):
    point, tangent = torch.tensor(X), torch.tensor(TANGENT)
    expected = torch.autograd.functional.jvp(lambda x: program(torch, x), point, tangent)
    # A tangent whose pairs lie apart has no complex view.
    apart = ag.tensor(TANGENT).permute(2, 0, 1).contiguous().permute(1, 2, 0)
    assert_same(ag.func.jvp(lambda x: program(ag, x), (ag.tensor(X),), (apart,)), expected)


@pytest.mark.parametrize("program", PROGRAMS)
def test_vmap(program):
    got = ag.func.vmap(lambda x: program(ag, x))(ag.tensor(np.stack([X, TANGENT])))
    assert_same(got, [program(torch, torch.tensor(x)) for x in (X, TANGENT)])


@pytest.mark.parametrize("program", PROGRAMS)
def test_compile(program):
    step = ag.compile(lambda x: with_gradient(ag, program, x), fullgraph=True)
    for x in (TANGENT, X):
        assert_same(step(ag.tensor(x)), with_gradient(torch, program, torch.tensor(x)))


def test_a_compiled_result_aliases_its_argument(device):
    doubled = ag.compile(lambda x: ag.view_as_complex(x).mul_(2), fullgraph=True)
    for _ in range(2):
        x = ag.ones(3, 2, device=device)
        ag.view_as_real(doubled(x))[0, 1] = 5
        assert x.tolist() == [[2, 5], [2, 2], [2, 2]]
