"""Whatever a function can reach, and whatever it is given, is never stale."""

import collections
import dataclasses
import enum
import functools
import inspect
import sys
import threading
import types

import numpy as np
import pytest

import autograd_core as ag
from autograd_core import nn, optim
from tests.autograd.helpers import check
from tests.compiler.twins import assert_same_when_compiled

GLOBAL_SCALE = 1.0
settings_module = types.ModuleType("user_settings")


def read_global():
    return GLOBAL_SCALE


def a_global(monkeypatch):
    return read_global, lambda v: monkeypatch.setitem(globals(), "GLOBAL_SCALE", v)


def a_cell(monkeypatch):
    scale = 0

    def write(value):
        nonlocal scale
        scale = value

    return lambda: scale, write


def a_nested_container(monkeypatch):
    config = {"parts": [(0, collections.deque([1]))]}
    return lambda: config["parts"][0][1][0], lambda v: config["parts"][0][1].__setitem__(0, v)


def an_array(monkeypatch):
    array = np.zeros(3)
    return lambda: ag.from_numpy(array)[1].float(), lambda v: array.__setitem__(1, v)


def a_module_attribute(monkeypatch):
    return lambda: settings_module.scale, lambda v: setattr(settings_module, "scale", v)


def an_import(monkeypatch):
    def read():
        from user_settings import scale

        return scale

    monkeypatch.setitem(sys.modules, "user_settings", settings_module)
    return read, lambda v: setattr(settings_module, "scale", v)


def a_class_attribute_behind_a_property(monkeypatch):
    class Config:
        base = 0

        @property
        def scale(self):
            return self.base

    config = Config()
    return lambda: config.scale, lambda v: setattr(Config, "base", v)


def a_slot(monkeypatch):
    holder = dataclasses.make_dataclass("Holder", ["scale"], slots=True)(0)
    return lambda: holder.scale, lambda v: setattr(holder, "scale", v)


def a_computed_name(monkeypatch):
    holder, number = types.SimpleNamespace(), 1
    return lambda: getattr(holder, f"w{number}"), lambda v: setattr(holder, "w1", v)


def a_computed_name_with_a_text_as_default(monkeypatch):
    def read(holder, name):  # From Python 3.13 one instruction loads both.
        return float(getattr(holder, name, "0"))

    holder, number = types.SimpleNamespace(), 1
    return lambda: read(holder, f"w{number}"), lambda v: setattr(holder, "w1", v)


def a_computed_name_in_what_a_function_returns(monkeypatch):
    def find(key):
        return holder

    holder, number = types.SimpleNamespace(), 1
    return lambda: getattr(find("first"), f"w{number}"), lambda v: setattr(holder, "w1", v)


def a_partial(monkeypatch):
    box = [0]
    return functools.partial(lambda items: items[0], items=box), lambda v: box.__setitem__(0, v)


def a_default(monkeypatch):
    def read(scale=0):
        return scale

    return read, lambda v: setattr(read, "__defaults__", (v,))


def a_list_in_a_layer(monkeypatch):
    layer = nn.Identity()
    layer.scales = [0]
    return lambda: layer.scales[0], lambda v: layer.scales.__setitem__(0, v)


def an_attribute_of_a_tensor(monkeypatch):
    tensor = ag.zeros(1)
    return lambda: tensor.scale, lambda v: setattr(tensor, "scale", v)


def a_rebound_tensor(monkeypatch):
    box = [None]
    return lambda: box[0], lambda v: box.__setitem__(0, ag.tensor(float(v)))


def a_learning_rate_read_by_hand(monkeypatch):
    optimizer = optim.SGD([ag.zeros(1, requires_grad=True)], 0.1)
    group = optimizer.param_groups[0]
    return lambda: optimizer.param_groups[0]["lr"], lambda v: group.update(lr=v)


def a_group_held_beside_its_optimizer(monkeypatch):
    optimizer = optim.SGD([ag.zeros(1, requires_grad=True)], 0.1)
    far = [[[optimizer.param_groups[0]]]]
    return lambda: optimizer.step() or far[0][0][0]["lr"], lambda v: far[0][0][0].update(lr=v)


def a_function_attribute(monkeypatch):
    def read():
        return read.scale

    return read, lambda v: setattr(read, "scale", v)


def a_computed_name_in_a_module(monkeypatch):
    key = "".join(["com", "puted"])
    return lambda: vars(settings_module)[key], lambda v: setattr(settings_module, key, v)


def a_global_behind_an_enum(monkeypatch):
    class Kind(enum.Enum):
        ONLY = 1

        def scale(self):
            return GLOBAL_SCALE

    kind = Kind.ONLY
    return lambda: kind.scale(), a_global(monkeypatch)[1]


def a_thread_local(monkeypatch):
    local = threading.local()
    return lambda: local.scale, lambda v: setattr(local, "scale", v)


def a_view_of_a_dict(monkeypatch):
    table = {}
    values = table.values()
    return lambda: sum(values), lambda v: table.update(scale=v)


def an_ordered_dict_in_a_set_of_layers(monkeypatch):
    layers = nn.ModuleDict({"only": nn.Identity()})
    layers["only"].table = table = collections.OrderedDict()
    return lambda: layers["only"].table[0], lambda v: table.update({0: v})


def a_format(monkeypatch):
    holder = types.SimpleNamespace()
    return lambda: float("{0.scale}".format(holder)), lambda v: setattr(holder, "scale", v)  # noqa: UP030, UP032


PLACES = [value for name, value in list(globals().items()) if name.startswith(("a_", "an_"))]


@pytest.mark.parametrize("place", PLACES)
def test_reachable_state(place, monkeypatch):
    read, write = place(monkeypatch)
    step = ag.compile(lambda x: x * read(), fullgraph=True)
    for value in (2.0, 3.0, 2.0):
        write(value)
        for _ in range(5):  # Enough for the native guards to take over.
            check(step(ag.ones(2)), [value] * 2)
    assert step.stats.recordings == (1 if place is a_rebound_tensor else 2)


@pytest.mark.parametrize(
    "read",
    [
        lambda holder, name: holder.__getattribute__(name),
        lambda holder, name: holder.__getstate__()[name],
        lambda holder, name: inspect.getattr_static(holder, name),
        lambda holder, name: dict(inspect.getmembers(holder))[name],
        lambda holder, name, get=getattr: get(holder, name),
        functools.partial(getattr),
    ],
)
def test_other_spellings_of_getattr(read):
    holder, number = type("Holder", (), {})(), 1
    step = ag.compile(lambda x: x * read(holder, f"w{number}"), fullgraph=True)
    for holder.w1 in (2, 3):
        check(step(ag.ones(1)), [holder.w1])


def test_a_write_by_the_special_method_is_not_lost():
    holder, number = types.SimpleNamespace(), 1
    step = ag.compile(lambda x: holder.__setattr__(f"w{number}", 7) or x + 1)
    for _ in range(2):
        holder.w1 = 0
        step(ag.ones(1))
        assert holder.w1 == 7


class RenamesInTheCall:
    def __setattr__(self, name, value):
        super().__setattr__("_" + name, value)


class RenamesBeforeTheCall:
    def __setattr__(self, name, value):
        name = "_" + name
        object.__setattr__(self, name, value)


@pytest.mark.parametrize("kind", [RenamesInTheCall, RenamesBeforeTheCall])
def test_a_write_that_its_class_renames_is_not_lost(kind):
    holder = kind()

    @ag.compile
    def step(x):
        holder.mark = 7
        return x + 1

    for _ in range(2):
        holder.mark = 0
        step(ag.ones(1))
        assert vars(holder) == {"_mark": 7}


def test_a_class_that_passes_writes_on_keeps_its_counters_unguarded():
    class Holder:
        def __setattr__(self, name, value):
            super().__setattr__(name, value)

    holder = Holder()
    holder.scale = 2
    step = ag.compile(lambda x: x * holder.scale, fullgraph=True)
    for holder.count in range(3):
        check(step(ag.ones(1)), [2])
    assert step.stats.recordings == 1


def test_state_that_no_code_names_may_change():
    class Trainer:
        def __init__(self):
            self.scale, self.history = 2, []

        @ag.compile(fullgraph=True)
        def step(self, x):
            return x * self.scale

    trainer = Trainer()
    for _ in range(5):
        trainer.history.append(trainer.step(ag.ones(1)).item())
    assert trainer.history == [2] * 5 and Trainer.step.stats.recordings == 1


def test_counters_beside_the_step_cause_no_recording():
    @dataclasses.dataclass
    class State:
        model: nn.Module
        optimizer: optim.Optimizer
        iteration: int = 0
        step: int = 0

    model = nn.Linear(2, 1)
    state = State(model, optim.SGD(model.parameters(), 0.1))

    @ag.compile(fullgraph=True)
    def update(x):
        state.model.train()
        if not hasattr(state.model, "frozen"):
            state.model(x).sum().backward()
        state.optimizer.step()
        state.optimizer.zero_grad()

    for count in range(40):
        state.iteration = state.step = model.global_step = count + 1000
        update(ag.ones(1, 2))
        if count % 10 == 9:
            model.eval()
    assert (update.stats.recordings, update.stats.replays) == (4, 37)


def test_a_comparison_that_runs_is_guarded():
    config = dataclasses.make_dataclass("Config", ["width"])(1)
    usual = type(config)(1)
    step = ag.compile(lambda x: x * 2 if config == usual else x, fullgraph=True)
    for width in (1, 1, 1, 1, 1, 1, 2, 2):
        config.width = width
        check(step(ag.ones(1)), [2 if width == 1 else 1])


def test_attributes_of_arguments():
    step = ag.compile(lambda x: x * getattr(x, "scale", 1), fullgraph=True)
    for scale in [None] * 5 + [2, 3, None]:
        x = ag.ones(1)
        if scale:
            x.scale = scale
        check(step(x), [scale or 1])


@pytest.mark.parametrize(
    "cache", [functools.cached_property, lambda f: property(functools.cache(f))]
)
def test_a_cache_filled_by_the_first_call_is_used(cache):
    def scenario(compile):
        class Projection(nn.Module):
            @cache
            def direction(self):
                return ag.randn(3)

            def forward(self, x):
                return x * self.direction

        model = compile(Projection())
        for _ in range(4):
            yield model(ag.ones(3))

    assert_same_when_compiled(scenario)


def change_in_turn(x, y):
    yield x.double(), y
    yield x[:1], y
    yield x.t(), y
    yield x, x
    yield x.clone().requires_grad_(), y
    yield x, 2.0
    yield x, y.t()


def test_the_native_guards_notice_every_kind_of_argument():
    def scenario(compile):
        total = ag.zeros(2, 2)

        @compile
        def step(x, y):
            total.add_(1)
            return x * 2 + y + total

        x, y = ag.randn(2, 2), ag.randn(2, 2)
        for changed in [*change_in_turn(x, y), (total, y), (total.detach()[:], y)]:
            for pair in [(x, y)] * 8 + [changed]:
                result = step(*pair)
                yield result, result.dtype, result.requires_grad

    with pytest.warns(UserWarning, match="shares memory"):
        assert_same_when_compiled(scenario, fullgraph=False)


def test_an_interrupt_during_the_guards_is_not_lost():
    class Interrupted(BaseException):
        pass

    def interrupt(frame, event, _):
        if event == "call" and frame.f_code.co_name == "requires_grad":
            raise Interrupted

    double = ag.compile(lambda x: x * 2)
    x = ag.ones(3)[1:]  # A view's `requires_grad` is asked in Python by either kind of guard.
    for _ in range(5):
        double(x)
    with pytest.raises(Interrupted):
        sys.setprofile(interrupt)
        try:
            double(x)
        finally:
            sys.setprofile(None)


def test_numbers_that_compare_equal_are_told_apart():
    step = ag.compile(lambda x, n: (x * n, 1 / (x * n)), fullgraph=True)
    x = ag.ones(1, dtype=ag.int64)
    for number in (1, 1.0, True, 0.0, -0.0):
        product, inverse = step(x, number)
        assert product.dtype is (x * number).dtype and inverse.item() == (1 / (x * number)).item()


Pair = collections.namedtuple("Pair", "low high")


@dataclasses.dataclass
class Batch:
    x: ag.Tensor
    scale: float


def test_nested_arguments_and_results():
    @ag.compile(fullgraph=True)
    def step(batch, *, extra):
        total = batch.x * batch.scale + extra["b"][0]
        return {"pair": Pair(total.min(), [total, None]), "batch": Batch(total, 1), 3: total.shape}

    for value in (1.0, 2.0):
        out = step(Batch(ag.full((2,), value), 3), extra={"b": [ag.ones(2)]})
        assert list(out) == ["pair", "batch", 3] and out[3] == (2,) and out["pair"].high[1] is None
        assert out["batch"].x is out["pair"].high[0] and out["pair"].low.item() == 3 * value + 1
    assert step.stats.recordings == 1


@pytest.mark.usefixtures("on_each_device")
def test_layout_dtype_mode_and_aliasing_of_arguments():
    def scenario(compile):
        captured = ag.ones(3, 3)

        @compile
        def step(x, y):
            return x.mul_(2) + y.reshape(-1)[:3] + captured

        for _ in range(2):
            a, b = ag.randn(3, 3), ag.randn(3, 3)
            for pair in [(a, b), (a, a), (a, b.t()), (a.double(), b), (captured, b), (a, captured)]:
                yield step(*pair), pair
            b.requires_grad_()
            yield step(a, b).requires_grad
            with ag.no_grad():
                yield step(a, b).requires_grad

    (step,) = assert_same_when_compiled(scenario)
    assert (step.stats.recordings, step.stats.replays) == (8, 16)


@pytest.mark.usefixtures("on_each_device")
def test_arguments_that_overlap_run_eagerly():
    def scenario(compile):
        step = compile(lambda x, y: x.add_(1) + y)
        for first, second in [(0, 4), (0, 1), (4, 0), (2, 2)]:
            whole = ag.arange(8.0)
            yield step(whole[first : first + 3], whole[second : second + 3]), whole

    with pytest.warns(UserWarning, match="shares memory"):
        (step,) = assert_same_when_compiled(scenario, fullgraph=False)
    assert (step.stats.replays, step.stats.fallbacks) == (2, 2)


def test_results_alias_as_they_do_eagerly():
    @ag.compile(fullgraph=True)
    def step(x):
        y = x + 1
        return x, x[1:], y, y[:1], y.clone(), x.clone(), ag.tensor([5.0])

    for _ in range(2):
        x = ag.zeros(2)
        same, view, y, part, copy, x_copy, constant = step(x)
        assert same is x and constant.item() == 5
        view += 2
        part += 3
        constant += 1
        assert [each.tolist() for each in (x, y, copy, x_copy)] == [[0, 2], [4, 1], [1, 1], [0, 0]]


def test_own_generators_go_on_as_they_do_eagerly():
    def scenario(compile):
        generator = ag.Generator().manual_seed(5)
        step = compile(lambda: (ag.rand(9, generator=generator), ag.randn(3), ag.randperm(5)))
        for count in range(4):
            yield step(), ag.rand(2), generator.get_state()
            generator.manual_seed(2**64 - 1 - count)

    assert_same_when_compiled(scenario)
