"""The launcher's checks, which CUDA itself does not make."""

import numpy as np
import pytest

from autograd_core.backends.cuda import arrays, source
from autograd_core.backends.cuda.launch import Launch
from autograd_core.backends.placeholders import Setting, Unplannable

(SIGNATURE,) = source.signatures_in("""
template <typename T, int kRank>
KERNEL void scale(const T* x, Updated<T>* __restrict__ y, float* total, float factor, int count,
                  const Array<Index, kRank>& sizes) {}
""").values()


def launch(grid=1, **changed):
    half = arrays.empty((10,), np.float16)
    given = {"x": half, "y": half, "total": None, "factor": 2, "count": 10, "sizes": (2, 5)}
    return Launch(SIGNATURE, grid, 32, *(given | changed).values())


def test_template_arguments_are_deduced_and_traffic_is_counted():
    call = launch()
    assert "using T = Half;\nconstexpr int kRank = 2;" in call.instance.text
    assert call.traffic == 3 * 10 * 2


def test_min_blocks_joins_the_launch_bounds():
    arguments = None, None, None, 2, 10, (2, 5)
    assert "__launch_bounds__(32)" in Launch(SIGNATURE, 1, 32, *arguments).instance.text
    bounded = Launch(SIGNATURE, 1, 32, *arguments, min_blocks=4)
    assert "__launch_bounds__(32, 4)" in bounded.instance.text


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"y": arrays.empty((10,))}, "y: expected an array of Half, but got float"),
        ({"total": 3.0}, "total: expected an array of float"),
        ({"count": 2.5}, "count: 'float' object cannot be"),
        ({"factor": Setting(0.1, 0)}, "factor: .* one that varies must be a Setting"),
    ],
)
def test_a_mistyped_argument_is_named(changed, message):
    with pytest.raises(TypeError, match=f"scale: parameter {message}"):
        launch(**changed)


@pytest.mark.parametrize(
    "changed", [{"count": 2**31}, {"sizes": (1,) * 600}, {"grid": 0}, {"grid": (1, 65536)}]
)
def test_what_does_not_fit_is_declined(changed):
    with pytest.raises(Unplannable):
        launch(**changed)
