import threading
import warnings

import numpy as np
import pytest

import autograd_core as ag
from autograd_core.backends import trials
from autograd_core.backends.cuda import arrays
from autograd_core.backends.cuda.kernels import draws, softmax
from autograd_core.backends.cuda.memory import OutOfMemoryError
from autograd_core.backends.devices import backend_for
from autograd_core.checks import _first_use
from autograd_core.nn import functional as F
from tests.cuda.comparison import assert_close, normal, own_calls
from tests.cuda.sabotage import WRONG_SOFTMAX, sabotage, start_afresh

ROWS = normal(0, 5, 200)
SHARES = ag.tensor(np.exp(ROWS) / np.exp(ROWS).sum(-1, keepdims=True))


@pytest.fixture(autouse=True)
def compared(gpu, monkeypatch, tmp_path):
    """The op and dtype of each comparison that is made, on a card with no verdicts."""
    start_afresh(monkeypatch, tmp_path)
    made, compare = [], _first_use.compare

    def noting(trial, probe, cases, dtype):
        made.append((probe.name, dtype))
        return compare(trial, probe, cases, dtype)

    monkeypatch.setattr(_first_use, "compare", noting)
    return made


def on_gpu(array=ROWS, **options):
    return ag.tensor(array, device="cuda", **options)


def kernels_of(function):
    with own_calls() as made:
        function()
    return {call.name for call in made}


def test_an_op_is_compared_once_for_each_dtype_in_any_process(compared, monkeypatch, tmp_path):
    for _ in range(2):
        for dtype in (ag.float32, ag.float16):
            x = on_gpu(dtype=dtype)
            assert "softmax" in kernels_of(lambda x=x: (x.softmax(-1), x[:2].softmax(-1)))
        start_afresh(monkeypatch, tmp_path)
    assert [dtype for name, dtype in compared if name == "softmax"] == [ag.float32, ag.float16]


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [(WRONG_SOFTMAX, r"are off by 1\.0e-02"), (("softmax", "1 / total", "1 /"), "raise Compile")],
)
def test_a_wrong_kernel_is_turned_off_with_one_warning(wrong, cause, monkeypatch, tmp_path):
    sabotage(monkeypatch, softmax._kernels, *wrong)
    for reason in (f"they {cause}", "an earlier process"):
        with pytest.warns(RuntimeWarning, match=f"^softmax: .* in float32 {reason}") as caught:
            assert_close(on_gpu().softmax(-1), SHARES, 1e-5)
            assert_close(on_gpu()[:2].softmax(-1), SHARES[:2], 1e-5)
            assert_close(ag.compile(lambda x: x.softmax(-1))(on_gpu()), SHARES, 1e-5)
        assert len(caught) == 1
        start_afresh(monkeypatch, tmp_path)


def test_a_failure_in_one_dtype_ends_the_use_of_every_trace(emulator, monkeypatch):
    x = on_gpu()
    x.softmax(-1)
    sabotage(monkeypatch, softmax._kernels, *WRONG_SOFTMAX)
    with pytest.warns(RuntimeWarning, match="in float16"):
        x.half().softmax(-1)
    emulator.counters.reset()
    assert_close(x.softmax(-1), SHARES, 1e-5)
    assert "softmax" not in emulator.counters.kernels


def test_an_op_is_not_blamed_for_the_kernels_around_it(monkeypatch):
    sabotage(monkeypatch, softmax._kernels, *WRONG_SOFTMAX)
    x = on_gpu(requires_grad=True)
    with pytest.warns(RuntimeWarning, match="^softmax: ") as caught:
        used = kernels_of(lambda: x.softmax(-1).backward(on_gpu()))
    assert len(caught) == 1
    assert "softmax_backward" in used and "softmax" not in used


def test_glue_does_without_a_wrong_transposer(monkeypatch):
    sabotage(monkeypatch, arrays._copies, "copies", "__syncthreads();", "return;")
    with pytest.warns(RuntimeWarning, match="^copy: ") as caught:
        columns = on_gpu(np.tile(ROWS, (2, 1)).T.copy())
        assert_close(columns.softmax(0), SHARES.repeat(2, 1).T, 1e-5)
    assert len(caught) == 1


def test_a_plan_does_without_a_wrong_generator(monkeypatch):
    sabotage(monkeypatch, draws._kernels, "random", "0xD2E7470EE14C6C93", "0xD2E7470EE14C6C95")
    expected = ag.rand(100) + 1
    ag.manual_seed(0)
    with pytest.warns(RuntimeWarning, match="^random: "):
        got = ag.compile(lambda: ag.rand(100, device="cuda") + 1)()
    assert ag.equal(got.cpu(), expected)


def test_nothing_is_planned_without_generated_loops(monkeypatch):
    compute, doubled = arrays.compute, ag.compile(lambda x: 2 * x)
    monkeypatch.setattr(arrays, "compute", lambda out, _, *x, name: compute(out, "{0}", *x))
    with pytest.warns(RuntimeWarning, match="^loops: "):
        assert_close(doubled(on_gpu()), ag.tensor(2 * ROWS), 0)
    assert "(Python)" in doubled.explain()


def in_a_thread(function, x):
    results = []
    thread = threading.Thread(target=lambda: results.append(function(x)))
    thread.start()
    thread.join()
    return results[0]


def under(context):
    def run(function, x):
        with context():
            before = ag.is_grad_enabled(), ag.is_autocast_enabled("cuda")
            result = function(x)
            assert (ag.is_grad_enabled(), ag.is_autocast_enabled("cuda")) == before
        return result

    return run


@pytest.mark.parametrize(
    "surround",
    [
        under(ag.no_grad),
        under(ag.inference_mode),
        under(lambda: ag.autocast("cuda", ag.bfloat16)),
        lambda function, x: ag.func.vmap(function)(x),
        lambda function, x: ag.compile(function, fullgraph=True)(x),
        in_a_thread,
    ],
    ids=["no_grad", "inference_mode", "autocast", "vmap", "compile", "thread"],
)
def test_a_comparison_works_in_the_middle_of_anything(surround, compared, monkeypatch):
    # This op's probe goes backward too, and is sensitive to autocast.
    x, exam_for = on_gpu(), trials.Examiner.exam_for
    monkeypatch.setattr(trials.Examiner, "exam_for", lambda name, dtype: exam_for("linear", dtype))
    assert_close(surround(lambda x: x.softmax(-1), x), SHARES, 1e-5)
    assert ("linear", ag.float32) in compared


def test_threads_that_come_at_once_share_one_comparison(compared):
    x, gate, results = on_gpu(), threading.Barrier(3), []
    compared.clear()
    threads = [
        threading.Thread(target=lambda: (gate.wait(), results.append(x.softmax(-1))))
        for _ in range(gate.parties)
    ]
    for step in ("start", "join"):
        for thread in threads:
            getattr(thread, step)()
    assert compared == [("softmax", ag.float32)] and len(results) == gate.parties


def test_the_users_settings_are_neither_changed_nor_in_the_way(monkeypatch):
    monkeypatch.setattr(ag.backends.settings, "matmul_precision", "high")
    ag.set_default_device("cuda")
    ag.set_default_dtype(ag.float16)
    state, trust = ag.get_rng_state(), backend_for("cuda").card.trust
    assert all(trust.allows(name, "float32") for name in ("random", "matmul", "optimize", "plans"))
    assert ag.equal(ag.get_rng_state(), state)
    assert (ag.get_default_dtype(), ag.get_default_device().type) == (ag.float16, "cuda")
    assert ag.get_float32_matmul_precision() == "high"


def test_a_pending_index_error_stays_pending():
    F.embedding(on_gpu(np.array([5])), on_gpu())
    trust = backend_for("cuda").card.trust
    assert trust.allows("optimize", "float32") and trust.allows("softmax", "float32")
    with pytest.raises(IndexError, match="index 5 "):
        ag.cuda.synchronize()


def test_a_lack_of_memory_is_no_verdict(emulator, monkeypatch, tmp_path):
    x = on_gpu()
    before = set(tmp_path.iterdir())
    with monkeypatch.context() as patch, pytest.raises(OutOfMemoryError):
        patch.setattr(emulator.settings, "memory_limit", 0)
        x.softmax(-1)
    assert set(tmp_path.iterdir()) == before
    assert "softmax" in kernels_of(lambda: x.softmax(-1))


def test_a_capture_is_no_verdict():
    import cupy

    x = on_gpu()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        with pytest.raises(RuntimeError, match="once before the capture"):
            x.softmax(-1)
        stream.end_capture()
    assert "softmax" in kernels_of(lambda: x.softmax(-1))


def test_a_warning_made_an_error_still_turns_the_kernel_off(monkeypatch):
    sabotage(monkeypatch, softmax._kernels, *WRONG_SOFTMAX)
    with warnings.catch_warnings(), pytest.raises(RuntimeWarning):
        warnings.simplefilter("error")
        on_gpu().softmax(-1)
    assert_close(on_gpu().softmax(-1), SHARES, 1e-5)


def test_an_op_with_no_probe_is_allowed(compared):
    assert backend_for("cuda").card.trust.allows("a new op", "float32")
    assert not compared
