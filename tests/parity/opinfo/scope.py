"""Which operators are compared, and what each leaves open."""

import re

MODES = ("grad", "gradgrad", "jvp", "vmap", "complex", "compiled", "per_sample")

# PyTorch's internals, sparse and masked tensors, deprecated aliases, LAPACK plumbing, operators
# with random or uninitialised output, and the rarer special functions.
OUT_OF_SCOPE = re.compile(
    r"^_[^_]|^torch\.|^native_|^masked\.|^sparse\.|^signal\.|^jiterator|^unsafe_|_backward$"
    r"|(?<!index)_copy$|^as_strided|^resize_|^empty|^new_empty|^to_sparse|^hash_tensor|^chalf"
    r"|^grid_sampler|^constant_pad_nd|^slice$|^fill$|^resolve_|^nonzero_static|^histogramdd"
    r"|_ex$|^linalg\.(ldl|householder|lu)|^lu|^geqrf|^ormqr|_lowrank$|^(cholesky|qr|svd)$"
    r"|^triangular_solve|^special\.(?!entr|erfcx|i0e|i1|log_ndtr|ndtr|xlog1py)|^igamma"
    r"|^rand|^(bernoulli|cauchy|exponential|geometric|log_normal|multinomial|normal|uniform)$"
    r"|dropout|rrelu|fractional_max_pool|upsample_|multi_head_attention_forward"
    r"|linear_cross_entropy"
)
SIGN_AMBIGUOUS = {"linalg.svd", "linalg.eigh", "linalg.qr"}
ORDER_AMBIGUOUS = {"linalg.eig", "linalg.eigvals"}
TIE_AMBIGUOUS = {"sort", "argsort", "topk", "kthvalue", "mode", "median", "nanmedian"}
# These may fall back to eager mode when compiled.
SHAPE_FROM_DATA = {
    *("__getitem__", "masked_select", "repeat_interleave", "item", "tensor_split", "narrow")
}

# Operators that do not pass in a mode, and why.
_UNREAD_TRIANGLE = (
    "PyTorch gives a derivative for the triangle of the factor that it never reads. Here it is 0, "
    "as finite differences have it."
)
_ARBITRARY_BASIS = (
    "With `full_matrices=True`, the vectors that complete a basis are arbitrary, and differ."
)
_CTC = (
    "PyTorch's gradient by `log_probs` is too large by `exp(log_probs)`, and fails its own "
    "`gradcheck`. Through `log_softmax` the two agree."
)
KNOWN_FAILURES = {
    **{
        (name, mode): _UNREAD_TRIANGLE
        for name in ("cholesky_inverse", "cholesky_solve")
        for mode in MODES
        if mode != "vmap"
    },
    **{("linalg.svd", mode): _ARBITRARY_BASIS for mode in MODES},
    **{("nn.functional.ctc_loss", mode): _CTC for mode in ("grad", "compiled", "per_sample")},
    ("cov", "complex"): (
        "With no degrees of freedom, a variance's imaginary part is a rounding error divided by 0, "
        "and the sign of that infinity is arbitrary."
    ),
    (
        "linalg.norm",
        "gradgrad",
    ): "At a zero vector PyTorch's second derivative is NaN. Here it is 0.",
    ("scatter_reduce", "jvp"): (
        "For `prod`, PyTorch's forward mode gives 0 where finite differences, and its own reverse "
        "mode, do not."
    ),
}
