import threading

import pytest

import autograd_core as ag
from autograd_core import amp, nn
from autograd_core.backends.cuda import availability
from autograd_core.nn import functional as F
from tests.compiler.twins import assert_same_when_compiled, state_of


def product_dtype():
    return (ag.ones(1, 1) @ ag.ones(1, 1)).dtype


def test_regions_nest_and_inherit_the_dtype():
    with ag.autocast("cpu", ag.float16):
        with ag.autocast("cpu", enabled=False):
            assert product_dtype() is ag.float32 and not ag.is_autocast_enabled("cpu")
            with ag.autocast("cpu"):
                assert product_dtype() is ag.float16 is ag.get_autocast_dtype("cpu")
        assert ag.is_autocast_enabled("cpu") and not ag.is_autocast_enabled()
    assert product_dtype() is ag.float32 and ag.get_autocast_dtype("cpu") is ag.bfloat16


def test_it_decorates_and_survives_errors():
    assert ag.autocast("cpu")(product_dtype)() is ag.bfloat16
    with ag.autocast("cpu"):
        with pytest.raises(RuntimeError, match="cannot be multiplied"):
            ag.ones(2, 3) @ ag.ones(2, 3)
        assert product_dtype() is ag.bfloat16
    assert product_dtype() is ag.float32


def test_threads_can_share_one_context_manager():
    region, seen = ag.autocast("cpu"), []

    def work():
        seen.append(product_dtype())
        region.__enter__()  # The thread ends inside it.
        seen.append(product_dtype())

    with ag.autocast("cpu", ag.float16):
        with region:
            thread = threading.Thread(target=work)
            thread.start()
            thread.join()
        assert [*seen, product_dtype()] == [ag.float32, ag.bfloat16, ag.float16]


def test_bad_arguments(monkeypatch):
    with pytest.raises(ValueError, match=r"device\.type"):
        ag.autocast(ag.device("cpu"))
    with pytest.raises(RuntimeError, match="'cpu' or 'cuda'"):
        ag.autocast("tpu")
    with pytest.raises(TypeError, match="dtype=True"):
        ag.autocast("cpu", True)
    with pytest.warns(UserWarning, match="float64 is not supported"), ag.autocast("cpu", ag.double):
        assert product_dtype() is ag.float32
    monkeypatch.setattr(availability, "problem", lambda: "no driver")
    with pytest.warns(UserWarning, match="no driver"), ag.autocast("cuda"):
        assert not ag.is_autocast_enabled("cuda")


def test_a_weight_that_changes_inside_a_region_is_never_stale():
    layer, x = nn.Linear(1, 1, bias=False), ag.ones(1, 1)
    optimizer = ag.optim.SGD(layer.parameters(), lr=1)
    with ag.autocast("cpu"):
        layer.weight.data.fill_(1)
        with ag.no_grad():
            assert layer(x).item() == 1
        layer.weight.detach().numpy()[...] = 3
        out = layer(x)
        out.backward()
        optimizer.step()
        assert (out.item(), layer(x).item()) == (3, 2)


def test_backward_inside_a_region_keeps_the_precision_of_forward():
    x = ag.full((1, 1), 1 + 2**-12, requires_grad=True)
    y = x @ x @ x + F.conv1d(x, x[None])
    with ag.autocast("cpu"):
        (inside,) = ag.autograd.grad(y, x, create_graph=True)
    assert inside.item() == pytest.approx(3 * x.item() ** 2 + 2 * x.item(), rel=1e-6)


def test_casts_keep_the_memory_order():
    conv = nn.Conv2d(2, 2, 1)
    with ag.autocast("cpu"):
        out = conv(ag.rand(2, 2, 3, 3).to(memory_format=ag.channels_last))
    assert out.dtype is ag.bfloat16 and out.is_contiguous(memory_format=ag.channels_last)


def test_transforms():
    x, weight = ag.rand(3, 4), ag.rand(2, 4)
    expected = F.linear(x.bfloat16(), weight.bfloat16())
    with ag.autocast("cpu"):
        mapped = ag.func.vmap(lambda row: F.linear(row, weight))(x)
        value, tangent = ag.func.jvp(lambda x: F.linear(x, weight), (x,), (x,))
    for got in (mapped, value, tangent):
        assert got.dtype is ag.bfloat16 and got.allclose(expected, rtol=2**-7)


@pytest.mark.parametrize(("cast_inputs", "dtype"), [(None, ag.bfloat16), (ag.float32, ag.float32)])
@pytest.mark.parametrize("name", ["cpu", "cpu:0"])
def test_custom_functions(cast_inputs, dtype, name):
    seen = []

    class Product(ag.autograd.Function):
        @staticmethod
        @amp.custom_fwd(device_type=name, cast_inputs=cast_inputs)
        def forward(ctx, x, y):
            ctx.save_for_backward(x, y)
            return x @ y

        @staticmethod
        @amp.custom_bwd(device_type=name)
        def backward(ctx, grad):
            x, y = ctx.saved_tensors
            seen.append(product_dtype())
            return grad @ y.T, x.T @ grad

    x, y = ag.ones(2, 2, requires_grad=True), ag.ones(2, 2, dtype=ag.bfloat16, requires_grad=True)
    with ag.autocast("cpu"):
        out = Product.apply(x, y)
    out.sum().backward()
    assert [out.dtype, *seen] == [dtype, dtype]
    assert x.grad.equal(ag.full_like(x, 2)) and y.grad.equal(ag.full_like(y, 2))


def test_a_compiled_function_sees_the_region_around_it():
    product, x = ag.compile(lambda x: x @ x, fullgraph=True), ag.ones(2, 2)
    for dtype in (ag.float32, ag.bfloat16, ag.float16, ag.float32, ag.bfloat16):
        for _ in range(4):  # Enough for the native shortcut.
            with ag.autocast("cpu", None if dtype is ag.float32 else dtype, dtype.is_half):
                assert product(x).dtype is dtype
    assert product.stats.recordings == 3
    assert "autocast is bfloat16 on cpu" in product.explain()


def test_a_region_inside_a_compiled_step(device):
    kind = "cuda" if device == "cuda" else "cpu"
    device = kind

    def scenario(compile):
        model = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 3)).to(device)
        optimizer, region = ag.optim.SGD(model.parameters(), lr=0.1), ag.autocast(kind, ag.bfloat16)

        @compile
        def step(x, y):
            optimizer.zero_grad()
            with region:
                logits = model(x)
            with ag.autocast(kind, ag.bfloat16):
                loss = F.cross_entropy(logits, y)
            loss.backward()
            optimizer.step()
            return loss, logits.detach()

        for _ in range(4):
            loss, logits = step(ag.rand(5, 4, device=device), ag.randint(3, (5,), device=device))
            assert (loss.dtype, logits.dtype) == (ag.float32, ag.bfloat16)
            yield loss, state_of(model)

    (step,) = assert_same_when_compiled(scenario, tolerance=2**-6)
    assert step.stats.replays == 4
