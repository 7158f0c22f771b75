"""Copying, sharing and naming tensors on each device."""

import copy
import pickle

import numpy as np
import pytest

import autograd_core as ag


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_keep_device_and_attributes(duplicate, device):
    x = ag.nn.Parameter(ag.array([1.0, 2], device=device))
    x.notes = ["frozen"]
    y = duplicate(x)
    assert (type(y), y.device, y.tolist(), y.notes) == (type(x), x.device, [1, 2], x.notes)
    assert y.requires_grad and y.notes is not x.notes and y.data_ptr() != x.data_ptr()


def test_dlpack(device):
    x = ag.zeros(4, device=device)

    class Foreign:
        __dlpack__, __dlpack_device__ = x.__dlpack__, x.__dlpack_device__

    shared = ag.from_dlpack(Foreign())
    assert (shared.data_ptr(), shared.is_cuda) == (x.data_ptr(), x.is_cuda)
    with pytest.raises(BufferError, match="negative stride"):
        x[::-1].__dlpack__()
    with pytest.raises(BufferError, match="detach"):
        np.from_dlpack(x.requires_grad_())


def test_tensor_types_name_the_device(device):
    x = ag.ones(2, device=device)
    assert isinstance(x, ag.cuda.FloatTensor) == (device == "cuda")
    assert x.new([1]).device == x.device
    if device == "cuda":
        assert (x.type(), x.get_device()) == ("torch.cuda.FloatTensor", 0)
        assert repr(ag.cuda.LongTensor([1])) == "tensor([1], device='cuda:0')"
        assert x.type(ag.FloatTensor).is_cpu and x.cpu().type(x.type()).is_cuda
