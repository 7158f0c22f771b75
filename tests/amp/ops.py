"""A call of each op that has an autocast policy, and of some that have none.

Each takes a framework, and a function that makes a tensor of a shape in the dtype under test.
"""

UNARY = """
    exp expm1 log log1p log2 log10 tan asin acos sinh cosh reciprocal rsqrt square
    sum prod norm mean var std amax sqrt sin tanh sigmoid erf acosh relu
"""
ACTIVATIONS = "softplus gelu silu mish elu logsigmoid normalize"
LOSSES = "mse_loss l1_loss smooth_l1_loss huber_loss binary_cross_entropy_with_logits"
POOLS = "avg_pool max_pool adaptive_avg_pool adaptive_max_pool"


def _labels(x):
    return x.argmax(1)


def _functional(name, *shapes, settings=()):
    return lambda fw, new: getattr(fw.nn.functional, name)(*[new(*s) for s in shapes], *settings)


def _function(name, *shapes, settings=()):
    return lambda fw, new: getattr(fw, name)(*[new(*s) for s in shapes], *settings)


CALLS = {
    **{name: _function(name, (2, 3)) for name in UNARY.split()},
    **{name: _functional(name, (2, 3)) for name in ACTIVATIONS.split()},
    **{name: _functional(name, (2, 3), (2, 3)) for name in LOSSES.split()},
    **{
        name: _function(name, (2, 3), settings=[1])
        for name in ("softmax", "log_softmax", "cumsum", "cumprod", "logsumexp")
    },
    **{
        f"{name}{rank}d": _functional(f"{name}{rank}d", (1, 2, *[2] * rank), settings=[2])
        for name in POOLS.split()
        for rank in (2, 3)
    },
    **{
        f"conv{rank}d": _functional(f"conv{rank}d", (1, 2, *[3] * rank), (2, 2, *[2] * rank), (2,))
        for rank in (1, 2, 3)
    },
    **{
        f"{mode}_pad{rank}d": _functional("pad", (1, *[3] * rank), settings=[[1, 1] * rank, mode])
        for mode in ("reflect", "replicate", "circular")
        for rank in (1, 2, 3)
    },
    **{
        f"conv_transpose{rank}d": _functional(f"conv_transpose{rank}d", *[(2, 2, *[2] * rank)] * 2)
        for rank in (1, 2, 3)
    },
    "lp_pool2d": _functional("lp_pool2d", (1, 2, 2, 2), settings=[2, 2]),
    "max_unpool2d": lambda fw, new: fw.nn.functional.max_unpool2d(
        new(2, 1, 1), new(2, 1, 1).long(), 2
    ),
    "interpolate": _functional("interpolate", (1, 2, 3), settings=[5]),
    "local_response_norm": _functional("local_response_norm", (1, 3, 2), settings=[2]),
    "matmul": _function("matmul", (2, 2, 3), (3,)),
    "mm": _function("mm", (2, 3), (3, 2)),
    "bmm": _function("bmm", (2, 2, 3), (2, 3, 2)),
    "mv": _function("mv", (2, 3), (3,)),
    "dot": _function("dot", (3,), (3,)),
    "outer": _function("outer", (3,), (3,)),
    "addmm": _function("addmm", (2,), (2, 3), (3, 2)),
    "addr": _function("addr", (3,), (3,), (3,)),
    "tensordot": _function("tensordot", (2, 3), (3, 2), settings=[1]),
    "einsum": lambda fw, new: fw.einsum("ij,kj", new(2, 3), new(2, 3)),
    "einsum-sum": lambda fw, new: fw.einsum("ij->i", new(2, 3)),
    "dist": _function("dist", (3,), (3,)),
    "renorm": _function("renorm", (2, 3), settings=[2, 0, 1]),
    "vector_norm": lambda fw, new: fw.linalg.vector_norm(new(3)),
    "vecdot": lambda fw, new: fw.linalg.vecdot(new(3), new(3)),
    "multi_dot": lambda fw, new: fw.linalg.multi_dot([new(2, 3), new(3, 2)]),
    "cdist": _function("cdist", (2, 3), (2, 3)),
    "pow": lambda fw, new: new(3) ** 3,
    "pow_": lambda fw, new: new(3).pow_(2),
    "exp_": lambda fw, new: new(3).exp_(),
    "sum-dtype": lambda fw, new: new(3).sum(dtype=fw.float16),
    "softmax-dtype": lambda fw, new: new(3).softmax(0, dtype=fw.float16),
    "cat": lambda fw, new: fw.cat([new(3), new(3).float()]),
    "stack": lambda fw, new: fw.stack([new(3), new(3).float()]),
    "atan2": lambda fw, new: fw.atan2(new(3), new().float()),
    "addcmul": lambda fw, new: fw.addcmul(new(3), new(3), new().float()),
    "addcdiv": lambda fw, new: fw.addcdiv(new(3), new(3), new(3)),
    "linear": _functional("linear", (2, 3), (4, 3), (4,)),
    "attention": _functional("scaled_dot_product_attention", *[(1, 2, 3, 4)] * 3, (3, 3)),
    "layer_norm": _functional("layer_norm", (2, 3), settings=[[3]]),
    "rms_norm": _functional("rms_norm", (2, 3), settings=[[3]]),
    "group_norm": _functional("group_norm", (2, 4), settings=[2]),
    "batch_norm": _functional("batch_norm", (4, 3), settings=[None, None, None, None, True]),
    "cross_entropy": lambda fw, new: fw.nn.functional.cross_entropy(new(2, 3), _labels(new(2, 3))),
    "cross_entropy-soft": _functional("cross_entropy", (2, 3), (2, 3)),
    "nll_loss": lambda fw, new: fw.nn.functional.nll_loss(new(2, 3), _labels(new(2, 3))),
    "kl_div": lambda fw, new: fw.nn.functional.kl_div(new(2, 3), new(2, 3), reduction="sum"),
}
