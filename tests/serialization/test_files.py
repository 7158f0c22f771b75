"""Paths, streams, and saves that fail half way."""

import errno
import gzip
import io
import os
import signal
import stat
import threading
import tracemalloc
from pathlib import Path

import pytest

import autograd_core as ag
from tests.interpreter import run_python
from tests.serialization.support import assert_same, saved

VALUE = {"w": ag.arange(6.0).view(2, 3).t(), "epoch": 3}


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "best.pt"
    ag.save("old", path)
    return path


@pytest.mark.parametrize("spell", [str, os.fsencode, Path])
@pytest.mark.parametrize("name", ["model", "my modèle [1].PT", "n" * 255], ids=len)
def test_any_path_is_used_as_given(tmp_path, monkeypatch, spell, name):
    monkeypatch.chdir(tmp_path)
    ag.save(VALUE, spell(name))
    assert os.listdir() == [name]
    assert_same(ag.load(spell(name)), VALUE)


def test_a_stream_holds_several_saves_even_when_appended(tmp_path):
    for value in (VALUE, "second"):
        with open(tmp_path / "log", "ab") as file:
            ag.save(value, file)
    with open(tmp_path / "log", "rb") as file:
        assert_same([ag.load(file), ag.load(file), file.read()], [VALUE, "second", b""])


def test_a_compressed_stream(tmp_path):
    with gzip.open(tmp_path / "model.gz", "wb") as file:
        ag.save(VALUE, file)
    with gzip.open(tmp_path / "model.gz") as file:
        assert_same(ag.load(file), VALUE)


def test_a_stream_that_moves_a_few_bytes_at_a_time():
    class Trickle:
        def __init__(self):
            self.data = bytearray()

        def write(self, data):
            self.data += data[:3]
            return len(data[:3])

        def read(self, size):
            taken, self.data = self.data[: min(size, 3)], self.data[min(size, 3) :]
            return taken

    stream = Trickle()
    ag.save(VALUE, stream)
    assert_same(ag.load(stream), VALUE)


def test_a_named_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=ag.save, args=(VALUE, pipe), daemon=True)
    writer.start()
    assert_same(ag.load(pipe), VALUE)
    writer.join()
    assert pipe.is_fifo()


def test_a_tensor_that_changes_between_the_passes_is_reported():
    x = ag.zeros(2)

    class Meddler(io.BytesIO):
        def write(self, data):
            x.add_(1)
            return super().write(data)

    with pytest.raises(RuntimeError, match="changed while"):
        ag.save(x, Meddler())


def test_mistaken_arguments(old):
    with open(old) as text, pytest.raises(TypeError, match=r"best\.pt.*'rb'"):
        ag.load(text)
    with pytest.raises(TypeError, match="'wb'"):
        ag.save(VALUE, io.StringIO())
    with pytest.raises(TypeError, match=r"save\(obj, f\)"):
        ag.save(str(old), VALUE)
    with pytest.raises(TypeError, match="BytesIO"):
        ag.load(saved(VALUE))


def test_errors_name_the_path_that_was_given(tmp_path):
    missing = str(tmp_path / "missing" / "model.pt")
    for action in (lambda: ag.save(1, missing), lambda: ag.load(missing)):
        with pytest.raises(FileNotFoundError) as caught:
            action()
        assert caught.value.filename == missing
    with pytest.raises(RuntimeError):  # As in PyTorch.
        ag.save(1, missing)
    for folder in (tmp_path, f"{tmp_path}/new/"):
        with pytest.raises(OSError, match="directory"):
            ag.save(1, folder)
    assert os.listdir(tmp_path) == []


def test_permissions_are_kept_and_new_files_follow_the_umask(old):
    old.chmod(0o664)
    umask = os.umask(0o027)
    try:
        ag.save(VALUE, old)
        ag.save(VALUE, new := old.with_name("new"))
    finally:
        os.umask(umask)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (old, new)] == [0o664, 0o640]


def test_a_read_only_file_is_not_replaced(old, monkeypatch):
    old.chmod(0o444)
    # Root may write anything, so answer from the mode alone.
    monkeypatch.setattr(os, "access", lambda path, _: bool(os.stat(path).st_mode & 0o200))
    with pytest.raises(PermissionError, match=r"best\.pt"):
        ag.save(VALUE, old)
    assert ag.load(old) == "old"


@pytest.mark.parametrize("target", ["best.pt", "not-there-yet.pt"])
def test_a_symlink_is_followed(old, target):
    link = old.with_name("latest.pt")
    link.symlink_to(target)
    ag.save(VALUE, link)
    assert link.is_symlink()
    assert_same(ag.load(old.with_name(target)), VALUE)


def test_the_whole_file_is_synced_before_the_rename(old, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append((os.fstat(fd), ag.load(old))))
    ag.save("new", old)
    (file, before), (folder, after) = synced
    assert (file.st_size, before) == (len(saved("new")), "old")
    assert stat.S_ISDIR(folder.st_mode) and after == "new"


@pytest.mark.parametrize("step", ["fsync", "replace"])
@pytest.mark.parametrize(
    "error", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()], ids=repr
)
def test_a_failed_save_leaves_only_the_old_file(old, monkeypatch, step, error):
    def fail(*_):
        raise error

    monkeypatch.setattr(os, step, fail)
    with pytest.raises(type(error)):
        ag.save(VALUE, old)
    assert os.listdir(old.parent) == [old.name] and ag.load(old) == "old"


@pytest.mark.parametrize(("response", "code"), [("SIG_IGN", 1), ("SIG_DFL", -signal.SIGXFSZ)])
def test_running_out_of_room_or_dying_in_mid_write_leaves_the_old_file(old, response, code):
    script = f"""
import resource, signal, sys
from autograd_core import save, zeros
data = zeros(100_000)
signal.signal(signal.SIGXFSZ, signal.{response})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
save(data, sys.argv[1])
"""
    run = run_python("-c", script, old)
    assert run.returncode == code, run.stderr
    assert ag.load(old) == "old"
    if response == "SIG_IGN":
        assert "best.pt'" in run.stderr and os.listdir(old.parent) == [old.name]


@pytest.mark.parametrize("view", [ag.detach, ag.t])
def test_no_second_copy_of_the_data_is_held(tmp_path, view):
    x = view(ag.ones(4096, 4096))
    tracemalloc.start()
    try:
        ag.save(x, tmp_path / "big")
        assert tracemalloc.get_traced_memory()[1] < 0.2 * x.nbytes
        ag.load(tmp_path / "big")
        assert tracemalloc.get_traced_memory()[1] < 1.2 * x.nbytes
    finally:
        tracemalloc.stop()
