"""Fuzzes the file readers: `python -m tests.serialization.fuzz [READER...] [-libFuzzer_option...]`.

Any outcome but a value or our own error is a finding, as is a slow or a large run. Some readers get
their input wrapped in a sound container, since a checksum would otherwise stop nearly all of it.
"""

import gzip
import io
import json
import pickle
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import atheris
import numpy as np
import safetensors.numpy

import autograd_core as ag
import autograd_core.nn

# Only the readers are still to be imported, so only they are instrumented.
with atheris.instrument_imports(include=["autograd_core"]):
    import autograd_core.nn._saving

from tests.serialization import samples
from tests.serialization.support import forged, zipped

OPTIONS = ["-max_total_time=60", "-timeout=10", "-rss_limit_mb=2048", "-print_final_stats=1"]


def golden(pattern):
    return [path.read_bytes() for path in sorted(samples.FOLDER.glob(pattern))]


def members(file):
    with zipfile.ZipFile(io.BytesIO(file)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def npz_files():
    for write in (np.savez, np.savez_compressed):
        write(buffer := io.BytesIO(), w=np.eye(2, 3).T, names=np.array(["é"]), on=np.array(True))
        yield buffer.getvalue()


def structure_of(name):
    """Return a file's structure as a seed, and a function that puts another in its place."""
    (file,) = golden(name)
    end = 8 + int.from_bytes(file[:8], "little")
    tensors = json.loads(file[8:end])
    metadata = tensors.pop("__metadata__")
    notes = json.loads(metadata["autograd_core.arrays"])
    seeds = [metadata["autograd_core.structure"].encode()]
    return seeds, lambda data: forged(data.decode("latin-1"), tensors, file[end:], notes)


def structures():
    seeds, wrap = structure_of("format_1.safetensors")
    return seeds + structure_of("format_1_settings.safetensors")[0], wrap


def torch_pickle():
    parts, name = members(*golden("torch_zip.pt")), "torch_zip/data.pkl"
    return [parts[name]], lambda data: zipped(parts | {name: data})


def pickles():
    seeds = [gzip.decompress(file) for file in golden("*.qla")]
    return [*seeds, pickle.dumps(samples.arrays(), 5)], lambda data: gzip.compress(data, 0)


# Each gives its seeds, and what makes a file of an input.
READERS = {
    "safetensors": lambda: ([safetensors.numpy.save({"w": np.eye(2)}), *golden("format*")], bytes),
    "structure": structures,
    "model": lambda: structure_of("format_1_model.safetensors"),
    "containers": lambda: ([*npz_files(), *golden("torch_zip.pt"), *golden("*4.qla")], bytes),
    "npy": lambda: (members(next(npz_files())).values(), lambda data: zipped({"w.npy": data})),
    "pickle": pickles,
    "torch_pickle": torch_pickle,
    "torch_legacy": lambda: (golden("torch_legacy.pt"), bytes),
}


def fuzz(reader, options):
    seeds, wrap = READERS[reader]()
    load, keywords = ag.load, {}
    if reader == "model":
        load, keywords = ag.load_model, {"classes": samples.NET_CLASSES}

    def run(data):
        try:
            load(io.BytesIO(wrap(data)), "cpu", **keywords)
        except RuntimeError as error:
            if not str(error).startswith(f"{load.__name__}: cannot read"):
                raise

    corpus = Path(options[0])
    for number, seed in enumerate(seeds):
        (corpus / f"seed_{number}").write_bytes(seed)
    atheris.Setup([reader, *OPTIONS, f"-artifact_prefix={reader}-", *options], run)
    atheris.Fuzz()


def main(arguments):
    if arguments[:1] == ["--one"]:
        return fuzz(arguments[1], arguments[2:])
    options = [each for each in arguments if each.startswith("-")]
    failed = []
    for reader in [each for each in arguments if each not in options] or READERS:
        print(f"== {reader}", flush=True)
        # libFuzzer ends its process, so each reader has its own.
        with tempfile.TemporaryDirectory() as corpus:
            command = [sys.executable, "-m", __spec__.name, "--one", reader, corpus, *options]
            if subprocess.run(command).returncode:
                failed.append(reader)
    return f"findings in {failed}" if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
