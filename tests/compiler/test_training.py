"""Whole training steps."""

import copy

import pytest

import autograd_core as ag
from autograd_core import nn, optim
from autograd_core.nn import functional as F
from tests.compiler.twins import assert_same_when_compiled, state_of, training_step

pytestmark = [pytest.mark.usefixtures("on_each_device"), pytest.mark.share(0.6, device="cuda")]


def mlp():
    return nn.Sequential(nn.Linear(5, 19), nn.Tanh(), nn.Linear(19, 3))


def batch(rows=7):
    return ag.randn(rows, 5), ag.randn(rows, 3)


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Sequential(nn.Conv2d(3, 17, 3, padding=1, bias=False), nn.BatchNorm2d(17))
        self.body = nn.Sequential(nn.Conv2d(17, 17, 3, padding=1, bias=False), nn.BatchNorm2d(17))
        self.down = nn.Sequential(nn.Conv2d(17, 6, 1, 2), nn.Tanh(), nn.MaxPool2d(2))
        self.head = nn.Linear(24, 4)

    def forward(self, x):
        x = F.gelu(self.first(x))
        return self.head(self.down((self.body(x) + x).tanh()).flatten(1))


class Attending(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens, self.norm = nn.Embedding(11, 12), nn.LayerNorm(12)
        self.qkv, self.head = nn.Linear(12, 36), nn.Linear(12, 4)

    def forward(self, x):
        x = F.dropout(self.tokens(x), 0.2)
        parts = self.qkv(self.norm(x)).split(12, 2)
        q, k, v = (part.view(*x.shape[:2], 2, 6).transpose(1, 2) for part in parts)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.head(x + mixed.transpose(1, 2).reshape(x.shape)).mean(1)


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(5, 9, 2, batch_first=True, bidirectional=True)
        self.head = nn.Linear(18, 4)

    def forward(self, x):
        return self.head(self.lstm(x)[0][:, -1])


MODELS = {
    "residual": (Residual, lambda: ag.randn(5, 3, 8, 8)),
    "attention": (Attending, lambda: ag.randint(11, (5, 7))),
    "recurrent": (Recurrent, lambda: ag.randn(5, 3, 5)),
    "norms": (
        lambda: nn.Sequential(nn.Linear(5, 8), nn.BatchNorm1d(8, affine=False), nn.Linear(8, 4)),
        lambda: ag.randn(5, 5),
    ),
}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("compiled_part", ["step", "model"])
def test_models(name, compiled_part):
    def scenario(compile):
        model, inputs = MODELS[name][0](), MODELS[name][1]
        optimizer = optim.SGD(model.parameters(), 0.05, momentum=0.9)
        if compiled_part == "model":
            model = compile(model)
        step = training_step(model, optimizer, F.cross_entropy)
        if compiled_part == "step":
            step = compile(step)
        for _ in range(3):
            yield step(inputs(), ag.randint(4, (5,))), state_of(model, optimizer)

    (compiled,) = assert_same_when_compiled(scenario, 1e-4)
    assert compiled.stats.replays >= 2


OPTIMIZERS = {
    "sgd": lambda params: optim.SGD(params, 0.1),
    "nesterov": lambda params: optim.SGD(params, 0.1, 0.9, weight_decay=0.1, nesterov=True),
    "damped": lambda params: optim.SGD(params, 0.1, 0.9, 0.5, maximize=True),
    "adam": lambda params: optim.Adam(params, 0.01, weight_decay=0.1, amsgrad=True),
    "adamw": lambda params: optim.AdamW(params, ag.tensor(0.01)),
}


@pytest.mark.parametrize("name", OPTIMIZERS)
@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(ag.float32, 2e-5), (ag.float64, 1e-12), (ag.bfloat16, 1e-2)]
)
def test_a_schedule_never_records_again(name, dtype, tolerance):
    def scenario(compile):
        model = mlp().to(dtype)
        optimizer = OPTIMIZERS[name](model.parameters())
        group = optimizer.param_groups[0]
        step = compile(training_step(model, optimizer, F.mse_loss))
        for count in range(5):
            yield step(*(each.to(dtype) for each in batch())), state_of(model, optimizer)
            group["lr"] = group["lr"] * 0.7
            group["weight_decay"] = 0.1 * (count % 2)
            if group.get("momentum"):
                group["momentum"] -= 0.1
            if "betas" in group:
                group["betas"] = 0.8 - 0.1 * count, 0.99

    (step,) = assert_same_when_compiled(scenario, tolerance)
    assert step.stats.recordings == 2


def freeze_first(model, optimizer):
    model[0].requires_grad_(False)


def start_momentum(model, optimizer):
    optimizer.param_groups[0]["momentum"] = 0.5


def add_group(model, optimizer):
    optimizer.add_param_group({"params": [model[3].bias], "lr": 0.5})


def reload(model, optimizer):
    model.load_state_dict({name: value * 2 for name, value in model.state_dict().items()})
    optimizer.load_state_dict(copy.deepcopy(optimizer.state_dict()))


def assign_data(model, optimizer):
    model[0].weight.data = ag.randn(5, 8).t()


def replace_layer(model, optimizer):
    model[2] = nn.Sigmoid()


def add_hooks(model, optimizer):
    model[0].register_forward_hook(lambda module, args, out: out * 2)
    model[3].weight.register_hook(lambda grad: grad.clamp(-0.01, 0.01))


def change_eps(model, optimizer):
    model[1].eps = 0.5


def maximize(model, optimizer):
    optimizer.param_groups[0]["maximize"] = True


def evaluate(model, optimizer):
    model.eval()


CHANGES = [freeze_first, start_momentum, add_group, reload, assign_data, replace_layer, add_hooks]


@pytest.mark.parametrize("change", [*CHANGES, change_eps, maximize, evaluate])
def test_a_change_between_calls_is_seen(change):
    def scenario(compile):
        model = nn.Sequential(nn.Linear(5, 8), nn.BatchNorm1d(8), nn.Tanh(), nn.Linear(8, 3))
        optimizer = optim.SGD(list(model.parameters())[:-1], 0.1)
        step = compile(training_step(model, optimizer, F.mse_loss))
        for count in range(9):
            if count == 6:  # By now the guards are the native ones.
                change(model, optimizer)
            yield step(*batch()), state_of(model, optimizer)

    assert_same_when_compiled(scenario)


def test_eager_and_compiled_calls_alternate():
    def scenario(compile):
        model = mlp()
        optimizer = optim.Adam(model.parameters(), 0.01)
        step = training_step(model, optimizer, F.mse_loss)
        for run in [step, compile(step)] * 3:
            model.train()
            yield run(*batch()), state_of(model, optimizer)

    (step,) = assert_same_when_compiled(scenario)
    assert (step.stats.recordings, step.stats.replays) == (1, 3)


@pytest.mark.parametrize("set_to_none", [True, False])
def test_accumulating_clipping_and_stepping_every_other_call(set_to_none):
    def scenario(compile):
        model = mlp()
        optimizer = optim.AdamW(model.parameters(), 0.01)

        @compile
        def step(x, y, update):
            F.mse_loss(model(x), y).backward()
            if update:
                norm = nn.utils.clip_grad_norm_(model.parameters(), 0.1)
                optimizer.step()
                optimizer.zero_grad(set_to_none)
                return norm

        for count in range(8):
            yield step(*batch(), update=count % 2 == 1), state_of(model, optimizer)

    (step,) = assert_same_when_compiled(scenario)
    assert step.stats.replays >= 7


def test_two_optimizers_and_a_gradient_penalty():
    def scenario(compile):
        maker, critic = nn.Linear(2, 5), mlp()
        optimizers = [optim.Adam(each.parameters(), 0.01, eps=1e-3) for each in (maker, critic)]

        @compile
        def step(real):
            fake = maker(ag.randn(len(real), 2))
            between = ((real + fake.detach()) / 2).requires_grad_()
            (slope,) = ag.autograd.grad(critic(between).sum(), between, create_graph=True)
            penalty = (slope.norm(dim=1) - 1).square().mean()
            optimizers[1].zero_grad()
            (critic(fake.detach()).mean() - critic(real).mean() + penalty).backward()
            optimizers[1].step()
            critic.requires_grad_(False)
            optimizers[0].zero_grad()
            (-critic(fake).mean()).backward()
            optimizers[0].step()
            critic.requires_grad_(True)
            return {"penalty": penalty}

        for _ in range(4):
            yield step(batch()[0]), state_of(maker, *optimizers), state_of(critic)

    (step,) = assert_same_when_compiled(scenario)
    assert step.stats.replays == 3


class Reversed(ag.autograd.Function):
    scale = 2.0

    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x.round()

    @staticmethod
    def backward(ctx, grad):
        return -Reversed.scale * grad * (ctx.saved_tensors[0].abs() < 1)


def test_custom_functions_transforms_and_a_hand_written_update(monkeypatch):
    def scenario(compile):
        model, average = mlp(), ag.zeros(19, 5)

        @compile
        def step(x, y):
            model.zero_grad()
            out = ag.func.vmap(lambda row: row * row.sum())(Reversed.apply(model(x) * 3))
            F.mse_loss(out, y).backward()
            for param in model.parameters():
                param.data -= 0.01 * param.grad
            with ag.no_grad():
                average.lerp_(model[0].weight, 0.1)

        for count in range(5):
            monkeypatch.setattr(Reversed, "scale", 2.0 if count < 3 else 0.5)
            yield step(*batch()), state_of(model), average

    assert_same_when_compiled(scenario)


@pytest.mark.parametrize("hold", [lambda grad: grad, ag.detach, lambda grad: grad[1:]])
def test_a_gradient_that_is_held_is_not_overwritten(hold):
    def scenario(compile):
        model = mlp()
        step = compile(training_step(model, optim.SGD(model.parameters(), 0.1), F.mse_loss))
        held = []
        for count in range(10):
            step(*batch())
            if count % 6 < 2:
                held.append(hold(model[0].weight.grad))
        yield held

    assert_same_when_compiled(scenario)


def test_a_resumed_run_is_identical():
    def run(interrupted_at):
        ag.manual_seed(0)
        model = nn.Sequential(nn.Linear(5, 40), nn.BatchNorm1d(40), nn.Dropout(), nn.Linear(40, 3))
        optimizer = optim.Adam(model.parameters(), 0.01)
        for count in range(5):
            if count in (0, interrupted_at):
                step = ag.compile(training_step(model, optimizer, F.mse_loss))
            step(*batch(33))
        return [each.tolist() for each in model.state_dict().values()]

    assert run(3) == run(None)


def test_a_bad_label_raises_and_moves_no_weight():
    model = mlp()
    step = ag.compile(training_step(model, optim.SGD(model.parameters(), 0.1), F.cross_entropy))
    for _ in range(3):
        step(batch(2)[0], ag.tensor([0, 2]))
    before = [each.tolist() for each in model.parameters()]
    with pytest.raises(IndexError, match="cross_entropy: index 3 is out of bounds"):
        step(batch(2)[0], ag.tensor([0, 3])).item()
    assert [each.tolist() for each in model.parameters()] == before
    assert step(batch(2)[0], ag.tensor([0, 1])).isfinite()


def test_the_loss_of_a_step_cannot_be_differentiated_again():
    model = mlp()
    step = ag.compile(training_step(model, optim.SGD(model.parameters(), 0.1), F.mse_loss))
    earlier = model(batch()[0]).sum()
    loss = step(*batch())
    assert loss.requires_grad
    with pytest.raises(RuntimeError, match="a second time"):
        loss.backward()
    earlier = model(batch()[0]).sum()
    step(*batch())
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        earlier.backward()
