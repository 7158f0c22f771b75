"""Files that PyTorch writes."""

import io
import pickle

import pytest

import autograd_core as ag
from autograd_core import nn
from autograd_core.backends import dtypes
from tests.serialization import samples
from tests.serialization.support import assert_same

torch = pytest.importorskip("torch")

FORMS = {
    "zip": {},
    "zip, protocol 5": {"pickle_protocol": 5},
    "legacy": {"_use_new_zipfile_serialization": False},
    "legacy, protocol 4": {"_use_new_zipfile_serialization": False, "pickle_protocol": 4},
}


@pytest.fixture(params=FORMS)
def through_a_file(request):
    def convert(value):
        buffer = io.BytesIO()
        torch.save(value, buffer, **FORMS[request.param])
        return ag.load(io.BytesIO(buffer.getvalue()))

    return convert


@pytest.mark.parametrize("name", dtypes.BY_NAME)
def test_views_of_every_dtype(through_a_file, name):
    base = (torch.arange(24) % 5).to(getattr(torch, name)).view(2, 3, 4)
    views = [base, base.permute(2, 0, 1), base[1, :, 1::2], base[0, 0].expand(2, 4), base[1, 2, 3]]
    *loaded, empty = through_a_file([*views, base.new_empty(0, 2)])
    assert empty.shape == (0, 2) and empty.dtype is dtypes.BY_NAME[name]
    for got, view in zip(loaded, views, strict=True):
        assert (got.dtype, got.stride()) == (dtypes.BY_NAME[name], view.stride())
        assert got.tolist() == view.tolist()
        assert got.data_ptr() - loaded[0].data_ptr() == view.data_ptr() - base.data_ptr()


def test_lazy_signs_attributes_and_plain_values(through_a_file):
    z, weight = torch.tensor([1 + 2j]), torch.nn.Parameter(torch.ones(1), requires_grad=False)
    weight.no_decay = True
    value = [
        z.conj(),
        z.clone().conj().imag,
        weight,
        torch.nn.Buffer(torch.ones(1).requires_grad_()),
    ]
    conjugate, negated, weight, buffer = through_a_file(value)
    assert (conjugate.item(), negated.item()) == (1 - 2j, -2)
    assert (type(weight), weight.requires_grad, weight.no_decay) == (nn.Parameter, False, True)
    assert buffer.requires_grad and buffer.persistent
    value = [samples.settings(), samples.arrays()["scalars"], torch.__version__]
    assert_same(through_a_file(value), [*value[:2], str(torch.__version__)])
    assert through_a_file(torch.device("cuda", 1)) == ag.device("cuda:1")


@pytest.mark.parametrize("through_a_file", ["zip"], indirect=True)
def test_training_resumes_from_a_checkpoint(through_a_file):
    def start(lib):
        model = lib.nn.Sequential(
            lib.nn.Linear(3, 3), lib.nn.Tanh(), lib.nn.BatchNorm1d(3)
        ).double()
        return model, lib.optim.Adam(model.parameters(), lr=0.1)

    def train(lib, model, optimizer):
        for _ in range(2):
            optimizer.zero_grad()
            model(lib.eye(3).double()).exp().sum().backward()
            optimizer.step()
        return lib.cat([each.double().flatten() for each in model.state_dict().values()]).tolist()

    torch.manual_seed(0)
    theirs, ours = start(torch), start(ag)
    train(torch, *theirs)
    for part, state in zip(ours, through_a_file([x.state_dict() for x in theirs]), strict=True):
        part.load_state_dict(state)
    assert train(ag, *ours) == pytest.approx(train(torch, *theirs), rel=1e-7)


def test_a_file_without_checksums(through_a_file):
    torch.serialization.set_crc32_options(False)
    try:
        assert through_a_file(torch.arange(3)).tolist() == [0, 1, 2]
    finally:
        torch.serialization.set_crc32_options(True)


def test_what_cannot_be_read_is_named(through_a_file):
    with pytest.raises(pickle.UnpicklingError, match=r"linear\.Linear.*model\.state_dict\(\)"):
        through_a_file(torch.nn.Linear(1, 1))
    with pytest.raises(RuntimeError, match="sparse"):
        through_a_file(torch.eye(2).to_sparse())
