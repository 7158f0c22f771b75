import importlib
import sys

import pytest

import autograd_core as ag

NAMESPACES = """
    . .accelerator
    .amp .autograd .cuda .distributions .fft .func .linalg .nn .nn.functional .nn.init .nn.utils
    .optim .optim.lr_scheduler .signal .special .testing .utils .utils.data
"""


@pytest.mark.parametrize("path", NAMESPACES.split())
def test_a_missing_name_points_to_the_manual(path):
    module = importlib.import_module(path, "autograd_core")
    with pytest.raises(AttributeError, match=rf"'{module.__name__}' .* 'ao'; docs/compatibility"):
        _ = module.ao


@pytest.mark.parametrize(
    ("holder", "typed", "meant"),
    [(ag, "zeroes", "zeros"), (ag.nn, "Liner", "Linear"), (ag.ones(1), "resize", "resize_")],
)
def test_python_still_suggests_a_spelling(holder, typed, meant, capsys):
    with pytest.raises(AttributeError) as raised:
        getattr(holder, typed)
    sys.__excepthook__(raised.type, raised.value, raised.tb)
    assert f"has. Did you mean: '{meant}'?" in capsys.readouterr().err
