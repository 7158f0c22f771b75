"""What only the CUDA backend has: several devices, and a host to wait for."""

import os

import pytest

import autograd_core as ag


def test_auto_picks_the_gpu(gpu, monkeypatch):
    monkeypatch.delenv("AUTOGRAD_CORE_DEVICE", raising=False)
    assert ag.ones(1, device="auto").device == gpu


def test_a_missing_gpu_is_named(gpu):
    with pytest.raises(RuntimeError, match="there is no cuda:99"):
        ag.ones(1, device="cuda:99")


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_is_refused(gpu):
    x = ag.ones(2, device=gpu)
    child = os.fork()
    if child == 0:
        status = 1
        try:
            for attempt in (x.cpu, x.neg, lambda: ag.ones(1, device="cuda")):
                with pytest.raises(RuntimeError, match=r"forked.*spawn"):
                    attempt()
            status = 0
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0
    assert x.tolist() == [1, 1]


def test_numpy_needs_a_transfer_first(gpu):
    with pytest.raises(TypeError, match=r"use tensor\.cpu\(\)\.numpy\(\)"):
        ag.ones(1, device=gpu).numpy()


def test_a_0d_cpu_tensor_acts_as_a_number(gpu):
    scale = ag.tensor(2.0, requires_grad=True)
    (ag.ones(3, device=gpu) * scale).sum().backward()
    assert scale.grad.is_cpu and scale.grad.item() == 3


def test_ops_stay_on_the_second_gpu(second_gpu):
    def results(device):
        ag.manual_seed(0)
        x = ag.rand(3, 3, device=device, requires_grad=True)
        y = (x @ x.T).softmax(1).unfold(1, 2, 1).sum(2)[[2, 0]].half().float()
        y[[0]] = x.diagonal()[1:]
        y = ag.cat([y, x.sort().values[:, :2]]).T.reshape(-1)
        (y * y).sum().backward()
        return y, x.grad

    for got, expected in zip(results(second_gpu), results("cpu"), strict=True):
        assert got.device == second_gpu and got._array.device.id == 1
        assert got.cpu().allclose(expected, atol=2e-3)  # It passed through float16.
    assert ag.cuda.current_device() == 0


def test_transfers_between_gpus(gpu, second_gpu):
    x = ag.ones(2, device=gpu, requires_grad=True)
    moved = x.to(second_gpu)
    with pytest.raises(RuntimeError, match="cuda:0 and cuda:1"):
        x + moved
    (moved * 3).sum().backward()
    assert (x.grad.device, x.grad.tolist()) == (gpu, [3, 3])


def test_cuda_means_the_current_gpu(second_gpu):
    import cupy

    with cupy.cuda.Device(1):
        assert ag.ones(1, device="cuda").device == second_gpu
    assert ag.ones(1, device="cuda").device.index == 0
