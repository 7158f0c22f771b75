"""Memory statistics under each kind of allocator, and running out of memory."""

import contextlib
import gc
import weakref

import pytest

import autograd_core as ag
from autograd_core import cuda, nn
from autograd_core.nn import functional as F
from tests.compiler.twins import training_step

KIB = 1024


@pytest.fixture(autouse=True)
def no_collector():
    """So that memory comes back only when its last reference goes."""
    gc.collect(1)
    gc.disable()
    yield
    gc.enable()


@pytest.fixture(params=["default pool", "own pool", "no pool", "wrapped pool"])
def allocator(request):
    import cupy

    default = cupy.get_default_memory_pool()
    chosen = {
        "default pool": default.malloc,
        "own pool": cupy.cuda.MemoryPool().malloc,
        "no pool": lambda size: cupy.cuda.MemoryPointer(cupy.cuda.Memory(size), 0),
        "wrapped pool": lambda size: default.malloc(size),
    }[request.param]
    with cupy.cuda.using_allocator(chosen):
        cuda.empty_cache()
        yield request.param
        assert cupy.cuda.get_allocator() is chosen
        cuda.empty_cache()


def kibibytes(count, device="cuda"):
    return ag.empty(count * KIB, dtype=ag.uint8, device=device)


def test_allocated_peak_and_reserved(allocator):
    kibibytes(1)
    cuda.empty_cache()
    start, reserved = cuda.memory_allocated(), cuda.memory_reserved()
    cuda.reset_peak_memory_stats()
    first, second = kibibytes(64), kibibytes(32)
    view = second[1:]
    del first, second
    assert cuda.memory_allocated() - start == 32 * KIB
    assert cuda.max_memory_allocated() - start == 96 * KIB
    if allocator == "no pool":
        assert cuda.memory_reserved() - reserved == 32 * KIB
    else:  # A pool may have found room in blocks that it had, but keeps what is freed.
        assert cuda.memory_reserved() >= (96 * KIB if allocator == "own pool" else start + 96 * KIB)
    cuda.reset_peak_memory_stats()
    assert cuda.max_memory_allocated() == cuda.memory_allocated() <= cuda.memory_reserved()
    most = cuda.memory_reserved()
    del view
    cuda.empty_cache()
    assert cuda.max_memory_reserved() == most
    assert (cuda.memory_allocated(), cuda.memory_reserved()) == (start, reserved)


def test_the_peak_counts_the_temporaries_of_cupy(allocator):
    backend, x = ag.backends.devices.backend_for("cuda"), kibibytes(16)
    start = cuda.memory_allocated()
    cuda.reset_peak_memory_stats()
    backend.run(lambda: x._array.copy().copy().size)
    assert (cuda.max_memory_allocated() - start, cuda.memory_allocated()) == (32 * KIB, start)


def test_an_allocator_is_not_kept():
    import cupy

    def allocator(size):
        return cupy.cuda.MemoryPointer(cupy.cuda.Memory(size), 0)

    with cupy.cuda.using_allocator(allocator):
        x = kibibytes(1)
    alive = weakref.ref(allocator)
    del allocator
    assert alive() is None and x.numel() == KIB


def test_each_gpu_has_its_own_count(second_gpu):
    before = [cuda.memory_allocated(index) for index in range(2)]
    x = kibibytes(8, second_gpu)
    assert [cuda.memory_allocated(index) - before[index] for index in range(2)] == [0, x.numel()]


def test_empty_cache_releases_idle_arenas():
    step, x = ag.compile(lambda x: (x @ x.T).sum(), fullgraph=True), ag.ones(128, 2, device="cuda")
    for _ in range(3):
        step(x)
    before, (free, total) = cuda.memory_allocated(), cuda.mem_get_info()
    cuda.empty_cache()
    assert before - cuda.memory_allocated() >= 128 * 128 * 4
    assert free <= cuda.mem_get_info()[0] < total
    assert [step(x).item() for _ in range(3)] == [2 * 128 * 128] * 3


@contextlib.contextmanager
def only_free(emulator, nbytes):
    free, total = cuda.mem_get_info()
    emulator.settings.memory_limit = total - free + nbytes
    try:
        yield
    finally:
        emulator.settings.memory_limit = total


def test_the_error_gives_the_sizes(emulator, allocator):
    assert ag.OutOfMemoryError is cuda.OutOfMemoryError
    message = r"allocate 2\.00 MiB on cuda:0, which has 1\.00 MiB free of .* is allocated"
    with only_free(emulator, 1024 * KIB), pytest.raises(cuda.OutOfMemoryError, match=message):
        kibibytes(2048)


def test_an_idle_arena_makes_way(emulator):
    step, x = ag.compile(lambda x: (x @ x.T).sum(), fullgraph=True), ag.ones(128, 2, device="cuda")
    step(x)
    with only_free(emulator, KIB):
        assert kibibytes(60).numel() == 60 * KIB


def trainer(device, wrap):
    ag.manual_seed(0)
    model = nn.Sequential(nn.Linear(4, 64), nn.ReLU(), nn.Linear(64, 64), nn.Linear(64, 4))
    optimizer = ag.optim.Adam(model.to(device).parameters(), lr=0.01)
    return model, wrap(training_step(model, optimizer, F.cross_entropy))


@pytest.mark.parametrize("stage", ["eager", "recording", "replay"])
def test_training_goes_on_with_a_smaller_batch(emulator, stage):
    x, y = ag.randn(256, 4), ag.randint(4, (256,))
    small, large = (x[:8].cuda(), y[:8].cuda()), (x.cuda(), y.cuda())
    wrap = (lambda step: step) if stage == "eager" else ag.compile
    (model, step), (twin, twin_step) = trainer("cuda", wrap), trainer("cpu", lambda step: step)

    def train_both(batch):
        loss, expected = step(*batch), twin_step(*[each.cpu() for each in batch])
        assert loss.item() == pytest.approx(expected.item(), rel=1e-4)

    for batch in [small, small, *([large] if stage == "replay" else [])]:
        train_both(batch)
    model.zero_grad()
    cuda.empty_cache()
    before = cuda.memory_allocated()
    with only_free(emulator, 160 * KIB):  # Room for two of the large batch's activations.
        with pytest.raises(cuda.OutOfMemoryError):
            step(*large)
        model.zero_grad()
        assert cuda.memory_allocated() == before
        for _ in range(3):
            train_both(small)
    train_both(large)
    for got, expected in zip(model.parameters(), twin.parameters(), strict=True):
        assert got.cpu().allclose(expected, atol=1e-4)
    assert stage == "eager" or step.stats.fallbacks == 0
