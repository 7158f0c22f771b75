"""What a profile of eager code holds."""

import gc
import sys
import threading
from collections import OrderedDict

import pytest

import autograd_core as ag
from autograd_core import nn
from autograd_core.backends.devices import backend_for
from autograd_core.nn import functional as F
from autograd_core.profiler import profile, record_function
from autograd_core.utils.checkpoint import checkpoint
from tests.profiler.scripts import (
    assert_times_add_up,
    by_key,
    names_of,
    read_trace,
    small_model,
    training_step,
)

EVERYTHING = dict.fromkeys(
    ["record_shapes", "profile_memory", "with_stack", "with_flops", "with_modules"], True
)


def test_results_are_identical_and_times_add_up(any_device):
    def train():
        ag.manual_seed(0)
        model = small_model(ag).to(any_device)
        step, x = training_step(ag, model), ag.randn(5, 8, device=any_device)
        return [step(x).item(), step(x).item(), *(each.tolist() for each in model.parameters())]

    with profile(**EVERYTHING) as prof:
        profiled = train()
    assert profiled == train()
    assert by_key(prof.key_averages())["tanh"].count == 2
    assert_times_add_up(prof.events())
    assert prof.module_averages().self_cpu_time_total == pytest.approx(
        prof.events().self_cpu_time_total
    )


def test_it_shows_the_kernels_that_run():
    if backend_for("cpu").kernel_family != "native":
        pytest.skip("needs the native kernels")
    x, weight = ag.randn(40, 32, requires_grad=True), ag.randn(32, 32)
    with profile(record_shapes=True) as prof:
        F.gelu(F.linear(x, weight)).sum().backward()
    events = by_key(prof.events())
    assert events["linear"].input_shapes == [[40, 32], [32, 32]]
    assert names_of(events["LinearBackward"].cpu_children) == ["linear_backward"]
    assert names_of(events["GeluBackward"].cpu_children) == ["gelu_backward"]
    assert "gelu" in events and not {"matmul", "erf"} & events.keys()


def test_afterwards_no_call_is_added():
    step, x = training_step(ag, small_model(ag)), ag.randn(5, 8)

    def calls():
        seen = []
        sys.setprofile(lambda frame, event, _: event == "call" and seen.append(frame.f_code))
        try:
            step(x)
        finally:
            sys.setprofile(None)
        return seen

    step(x)
    before = calls()
    with pytest.raises(RuntimeError, match="linear"), profile(**EVERYTHING) as prof:
        step(x)
        step(x.T)
    assert calls() == before
    assert not any("_sites" in code.co_filename for code in before)
    assert by_key(prof.key_averages())["forward"].count == 2
    assert_times_add_up(prof.events())


class Twice(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([nn.Tanh(), nn.Sigmoid()])

    def forward(self, x):
        return nn.Softsign()(checkpoint(self.layers[1], self.layers[0](x))).exp()


def test_backward_counts_for_the_module_of_its_forward():
    model = nn.Sequential(nn.Identity(), Twice())
    model[1].layers[0].register_forward_hook(lambda module, args, out: out.cos())
    with profile(with_modules=True) as prof, ag.autograd.detect_anomaly():
        model(ag.ones(3, requires_grad=True)).sum().backward()
    events, rows = by_key(prof.events()), by_key(prof.module_averages())
    owners = {"Tanh": "1.layers.0", "Cos": "1.layers.0", "Sigmoid": "1.layers.1", "Exp": "1"}
    for op, path in owners.items():
        assert events[op.lower()].modules == events[f"{op}Backward"].modules == [path]
    assert rows.keys() == {
        "Sequential",
        *dict(list(model.named_modules())[1:]),
        "1.Softsign",
        "(no Module)",
    }
    backward = events["TanhBackward"].cpu_time_total + events["CosBackward"].cpu_time_total
    assert rows["1.layers.0"].backward_cpu_time_total == pytest.approx(backward)
    below = rows["1.layers"].cpu_time_total + rows["1.Softsign"].cpu_time_total
    assert rows["1"].cpu_time_total == pytest.approx(rows["1"].self_cpu_time_total + below)


def test_two_models_keep_their_rows_apart():
    first, second = nn.Sequential(nn.Tanh()), nn.Sequential(nn.Tanh())
    with profile(with_modules=True) as prof:
        first(second(first(ag.ones(2)))), first.train()
    counts = {row.key: row.count for row in prof.module_averages()}
    assert (counts["Sequential.0"], counts["Sequential#2.0"]) == (2, 1)


def test_a_child_named_as_its_parents_class_has_its_own_row():
    model = nn.Sequential(OrderedDict(Sequential=nn.Tanh(), last=nn.Sigmoid()))
    with profile(with_modules=True) as prof:
        model(ag.ones(2))
    counts = {row.key: row.count for row in prof.module_averages() if row.type_name}
    assert counts == {"Sequential": 2, "Sequential.Sequential": 1, "Sequential.last": 1}


def test_a_label_is_not_summed_with_the_op_of_its_name():
    x = ag.ones(2)
    with profile() as prof, record_function("add"):
        x + x + x
    rows = prof.key_averages()
    assert [(row.key, row.count) for row in rows.key_averages()] == [("add", 1), ("add", 2)]
    assert rows[0].cpu_time_total == pytest.approx(rows.self_cpu_time_total)


@pytest.fixture
def no_collections():
    """They would free the tensors of earlier tests."""
    gc.disable()
    yield
    gc.enable()


@pytest.mark.usefixtures("no_collections")
def test_memory_is_charged_once_and_followed_until_it_is_freed(device, tmp_path):
    size = 4 * 1024
    x, old = ag.ones(1024, device=device), ag.ones(1024, device=device)
    with profile(profile_memory=True) as idle:
        pass
    with profile(profile_memory=True) as prof:
        del old
        with record_function("block"):
            view = (x + x)[:1]  # It keeps the whole sum alive.
            x.expand(8, 1024)
            y = x * x
        del view, y
    kind = "device" if device == "cuda" else "cpu"
    used = {row.key: getattr(row, f"{kind}_memory_usage") for row in prof.key_averages()}
    assert used == {"block": 2 * size, "add": size, "mul": size, "index": 0, "expand": 0}
    assert prof.peak_memory(device) == idle.peak_memory(device) + size
    prof.export_chrome_trace(tmp_path / "trace.json")
    name = f"Tensor memory on {x.device}"
    live = [r["args"]["bytes"] for r in read_trace(tmp_path / "trace.json") if r["name"] == name]
    assert [(each - live[0]) / size for each in live] == [0, -1, 0, 1, 0, -1]


@pytest.mark.parametrize(
    ("op", "shapes", "multiplies"),
    [
        (ag.matmul, [(2, 3, 4), (2, 4, 5)], 2 * 3 * 4 * 5),
        (F.linear, [(2, 3, 4), (5, 4)], 2 * 3 * 4 * 5),
        (F.conv2d, [(2, 3, 6, 6), (4, 3, 3, 3)], (2 * 4 * 4 * 4) * (3 * 3 * 3)),
        (F.conv_transpose2d, [(2, 3, 4, 4), (3, 5, 2, 2)], (2 * 3 * 4 * 4) * (5 * 2 * 2)),
        (F.scaled_dot_product_attention, [(1, 2, 3, 8), (1, 2, 5, 8), (1, 2, 5, 8)], 2 * 240),
    ],
)
@pytest.mark.parametrize("where", ["cpu", "numpy"])
def test_flops_are_those_of_the_definition(op, shapes, multiplies, where):
    args = [ag.randn(shape, device=where, requires_grad=True) for shape in shapes]
    with profile(with_flops=True) as forward:
        out = op(*args)
    with profile(with_flops=True) as both:
        op(*args).backward(ag.ones_like(out))
    assert forward.events().total_average().flops == 2 * multiplies
    assert both.events().total_average().flops == 6 * multiplies


def test_stacks_and_shapes_group_the_rows():
    small, large = ag.ones(2), ag.ones(3)
    with profile(with_stack=True, record_shapes=True) as prof:
        line = sys._getframe().f_lineno + 1
        small.exp(), large.exp()
        large.exp()
    assert prof.events()[0].stack[0].startswith(f"{__file__}({line}): test_stacks")
    assert [row.count for row in prof.key_averages(group_by_stack_n=1)] == [2, 1]
    rows = prof.key_averages(group_by_input_shape=True)
    assert [(row.input_shapes, row.count) for row in rows] == [([[2]], 1), ([[3]], 2)]


def test_each_thread_has_a_track(tmp_path):
    label, barrier, x = record_function("shared"), threading.Barrier(2, timeout=60), ag.ones(2)

    def work(op):
        with label:
            barrier.wait()
            op(x)
            barrier.wait()

    threads = [
        threading.Thread(target=work, args=[op], name=op.__name__) for op in (ag.exp, ag.sin)
    ]
    with profile() as prof:
        for method in threading.Thread.start, threading.Thread.join:
            list(map(method, threads))
    assert_times_add_up(prof.events())
    inside = sorted(names_of(each.cpu_children) for each in prof.events() if each.name == "shared")
    assert inside == [["exp"], ["sin"]]
    prof.export_chrome_trace(tmp_path / "trace.json")
    records = read_trace(tmp_path / "trace.json")
    tracks = {r["args"]["name"]: r["tid"] for r in records if r["name"] == "thread_name"}
    assert tracks == {r["name"]: r["tid"] for r in records if r["name"] in ("exp", "sin")}


def test_labels_that_do_not_nest(tmp_path):
    def batches():
        with record_function("generator"):
            yield ag.ones(2)

    class Reader(nn.Module):
        def forward(self, source):
            return next(source, None)

    early, never_closed = record_function("early").__enter__(), record_function("late")
    with profile(with_modules=True) as prof:
        early.__exit__()
        for begins_inside in record_function("outer")(next), Reader():
            source = batches()
            begins_inside(source).exp()
            Reader()(source)
        never_closed.__enter__()
        ag.ones(2)
    total = prof.events().self_cpu_time_total
    never_closed.__exit__()
    assert prof.events().self_cpu_time_total == total and "early" not in by_key(prof.events())
    assert names_of(e for e in prof.events() if e.is_async) == ["outer", "generator", "generator"]
    assert names_of(by_key(prof.events())["late"].cpu_children) == ["full"]
    assert_times_add_up(prof.events())
    prof.export_chrome_trace(tmp_path / "trace.json")
    assert [r["ph"] for r in read_trace(tmp_path / "trace.json") if "id" in r] == ["b", "e"] * 3
