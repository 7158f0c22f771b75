"""The one list of public namespaces. It imports nothing, so that the docs build can read it.

A name is public if it is in the `__all__` of one of these.
"""

NAMESPACES = (
    "autograd_core",
    "autograd_core.accelerator",
    "autograd_core.amp",
    "autograd_core.array_api",
    "autograd_core.array_api.fft",
    "autograd_core.array_api.linalg",
    "autograd_core.autograd",
    "autograd_core.autograd.functional",
    "autograd_core.autograd.profiler",
    "autograd_core.backends",
    "autograd_core.backends.cuda",
    "autograd_core.backends.cudnn",
    "autograd_core.backends.mps",
    "autograd_core.compiler",
    "autograd_core.cuda",
    "autograd_core.cuda.amp",
    "autograd_core.datasets",
    "autograd_core.distributed",
    "autograd_core.distributions",
    "autograd_core.distributions.constraints",
    "autograd_core.distributions.utils",
    "autograd_core.fft",
    "autograd_core.func",
    "autograd_core.linalg",
    "autograd_core.nn",
    "autograd_core.nn.attention",
    "autograd_core.nn.einops",
    "autograd_core.nn.functional",
    "autograd_core.nn.init",
    "autograd_core.nn.models",
    "autograd_core.nn.parallel",
    "autograd_core.nn.training",
    "autograd_core.nn.utils",
    "autograd_core.nn.utils.parametrizations",
    "autograd_core.nn.utils.parametrize",
    "autograd_core.nn.utils.rnn",
    "autograd_core.optim",
    "autograd_core.optim.lr_scheduler",
    "autograd_core.optim.swa_utils",
    "autograd_core.profiler",
    "autograd_core.random",
    "autograd_core.signal",
    "autograd_core.special",
    "autograd_core.testing",
    "autograd_core.transforms",
    "autograd_core.utils",
    "autograd_core.utils.checkpoint",
    "autograd_core.utils.data",
    "autograd_core.version",
)

# Ported programs also import from these modules of PyTorch's, so public names stay within them.
_SUBMODULES = """
    autograd.function autograd.grad_mode distributions.bernoulli distributions.beta
    distributions.categorical distributions.cauchy distributions.chi2 distributions.dirichlet
    distributions.distribution distributions.exp_family distributions.exponential
    distributions.gamma distributions.geometric distributions.gumbel distributions.half_normal
    distributions.independent distributions.kl distributions.laplace distributions.log_normal
    distributions.mixture_same_family distributions.multivariate_normal distributions.normal
    distributions.one_hot_categorical distributions.poisson distributions.studentT
    distributions.transformed_distribution distributions.transforms distributions.uniform
    nn.common_types nn.modules nn.modules.activation nn.modules.adaptive nn.modules.batchnorm
    nn.modules.channelshuffle nn.modules.container nn.modules.conv nn.modules.distance
    nn.modules.dropout nn.modules.flatten nn.modules.fold nn.modules.instancenorm nn.modules.linear
    nn.modules.linear_cross_entropy_options nn.modules.loss nn.modules.module
    nn.modules.normalization nn.modules.padding nn.modules.pixelshuffle nn.modules.pooling
    nn.modules.rnn nn.modules.sparse nn.modules.transformer nn.modules.upsampling nn.modules.utils
    nn.parallel.distributed nn.parameter nn.utils.clip_grad nn.utils.convert_parameters
    nn.utils.fusion nn.utils.init nn.utils.spectral_norm nn.utils.weight_norm optim.adam optim.adamw
    optim.lbfgs optim.optimizer optim.sgd serialization utils.data.dataloader utils.data.dataset
    utils.data.distributed utils.data.sampler
"""
PYTORCH_PATHS = tuple(f"autograd_core.{path}" for path in _SUBMODULES.split())

# Every member without an underscore is public, except in these classes, which have only these.
ONLY_MEMBERS = {
    "ArrayApiBackend": ("__init__", "device", "synchronize"),
    "dtype": ("is_complex", "is_floating_point", "is_signed", "itemsize", "to_complex", "to_real"),
}
