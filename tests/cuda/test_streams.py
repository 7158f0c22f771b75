"""Choosing devices and streams, and marking points in them."""

import collections

import pytest

import autograd_core as ag
from autograd_core import cuda


def test_what_a_gpu_is(gpu):
    found = cuda.get_device_properties(gpu)
    assert (found.major, found.minor) == cuda.get_device_capability("cuda") >= (7, 5)
    assert found.name == cuda.get_device_name(0) and found.warp_size == 32
    assert found.total_memory == cuda.mem_get_info()[1]
    assert cuda.is_bf16_supported() and cuda.is_bf16_supported(False) == (found.major >= 8)
    with pytest.raises(ValueError, match=r"cuda\.set_device: expected a CUDA device, but got cpu"):
        cuda.set_device("cpu")


def test_choosing_the_device(second_gpu):
    with cuda.device(second_gpu):
        with cuda.device(-1):
            assert cuda.current_device() == 1
        cuda.set_device(0)
        assert ag.empty(1, device="cuda").device.index == 0
        cuda.set_device("cuda:1")
        assert ag.empty(1, device="cuda").device == second_gpu
    assert cuda.current_device() == 0


def test_a_plan_is_for_one_current_device(second_gpu):
    make = ag.compile(lambda: ag.ones(2, device="cuda"), fullgraph=True)
    for index in (0, 0, 0, 0, 1, 1, 1, 1, 0):
        with cuda.device(index):
            assert make().device.index == index


def test_streams_nest_and_are_cupys(second_gpu):
    import cupy

    first, second = cuda.Stream(), cuda.Stream(second_gpu, priority=-1)
    with cuda.stream(first), cuda.stream(None):
        assert cupy.cuda.get_current_stream().ptr == first.cuda_stream != 0
        with cuda.stream(second):
            assert (cuda.current_device(), cuda.current_stream()) == (1, second)
            assert cuda.current_stream(0) == first
        assert cuda.current_device() == 0
    assert cuda.current_stream() == cuda.default_stream() != cuda.default_stream(1)
    with cupy.cuda.Stream() as theirs:
        assert cuda.current_stream().cuda_stream == theirs.ptr


@pytest.mark.parametrize("wrap", [lambda function: function, ag.compile])
def test_all_work_goes_to_the_current_stream(emulator, monkeypatch, wrap):
    import cupy

    step, used = wrap(lambda x: (x @ x.T).sum(1) + 1), collections.Counter()
    step(ag.ones(4, 4, device="cuda"))
    capture_of = emulator.streams.capture_of

    def note(stream, only_asking=False):  # The emulator asks this about every piece of work.
        capture = capture_of(stream, only_asking)
        used[stream] += capture is None
        return capture

    chosen = cupy.cuda.Stream(non_blocking=True).use()
    try:
        monkeypatch.setattr(emulator.streams, "capture_of", note)
        for _ in range(4):
            assert step(ag.ones(4, 4).cuda()).tolist() == [17] * 4
        assert cupy.cuda.get_current_stream() is chosen
    finally:
        cupy.cuda.Stream.null.use()
    assert used[chosen.ptr] > 8 and used[0] == 0


def test_events_time_and_order_work():
    side, (start, end) = cuda.Stream(), [cuda.Event(enable_timing=True) for _ in range(2)]
    assert start.query() and start.device is None
    start.record()
    x = ag.ones(4, device="cuda")
    side.wait_stream(cuda.current_stream())
    with cuda.stream(side):
        y = x + 1
        end.record()
    end.wait()
    end.synchronize()
    assert end.query() and side.query() and start.elapsed_time(end) > 0
    assert y.tolist() == [2] * 4


def test_events_that_cannot_be_timed(second_gpu):
    timed, plain = cuda.Event(enable_timing=True), cuda.current_stream().record_event()
    with pytest.raises(ValueError, match="enable_timing=True"):
        timed.elapsed_time(plain)
    with pytest.raises(ValueError, match="must have been recorded"):
        timed.elapsed_time(timed)
    with pytest.raises(RuntimeError, match="belongs to cuda:0"):
        plain.record(cuda.default_stream(second_gpu))


def test_a_replay_never_leaves_out_an_event():
    def timed(x):
        cuda.Event().record()
        return x + 1

    with pytest.warns(UserWarning, match="CUDA stream or event"):
        ag.compile(timed)(ag.ones(2, device="cuda"))


@pytest.mark.parametrize(
    "wait",
    [
        lambda x: x.cpu(),
        lambda x: ag.empty(x.shape).copy_(x),
        lambda x: cuda.current_stream().synchronize(),
        lambda x: cuda.current_stream().record_event().synchronize(),
    ],
)
def test_waiting_raises_a_pending_index_error(wait):
    table, index = ag.ones(3, 4, device="cuda"), ag.tensor([7], device="cuda")
    with pytest.raises(IndexError, match="7"):
        wait(ag.nn.functional.embedding(index, table))
