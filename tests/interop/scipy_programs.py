"""Check gradients through SciPy. It reads SCIPY_ARRAY_API once, so this runs as a program."""

import numpy as np
from scipy import fft, integrate, special, stats
from scipy.spatial.transform import Rotation

import autograd_core as ag
from tests.versions import SCIPY

PROGRAMS = {
    "logsumexp": lambda x: special.logsumexp(x, axis=1),
    "weighted logsumexp": lambda x: special.logsumexp(x, b=x * x),
    "softmax": lambda x: special.softmax(x, axis=0),
    "erf": special.erf,
    "skew": stats.skew,
    "zscore": stats.zscore,
    "gmean": stats.gmean,
    "trapezoid": lambda x: integrate.trapezoid(x * x, x),
    "rfft": lambda x: abs(fft.rfft(x)),
}
if SCIPY >= "1.17.0":
    PROGRAMS["rotation"] = lambda x: Rotation.from_rotvec(x).as_matrix()


def check(name, program, step=1e-6):
    rng = np.random.default_rng(0)
    x = rng.uniform(0.5, 2, (4, 3))
    moves = np.eye(x.size).reshape(-1, *x.shape) * step
    columns = [program(x + move) - program(x - move) for move in moves]
    expected = np.stack(columns, -1).reshape(np.shape(program(x)) + x.shape) / (2 * step)
    for given in (x, ag.tensor(x)):
        got = ag.func.jacrev(program)(given)
        np.testing.assert_allclose(got, expected, rtol=1e-6, atol=1e-8, err_msg=name)
    print(name)


if __name__ == "__main__":
    for pair in PROGRAMS.items():
        check(*pair)
