"""Check and time this checkout on a GPU, and write one JSON file whatever fails.

Run it as `python benchmarks/gpu_report.py`. It needs only Python and an NVIDIA driver.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

FORMAT = 1
ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / "runs" / "gpu-venv"

_OURS = ("cupy", "filelock", "ml_dtypes", "numpy", "rich", "scipy", "threadpoolctl", "typer")
_TORCH_FOR_CUDA_12 = ("--index-url", "https://download.pytorch.org/whl/cu126")
_CHECK_SHARE = 0.4
_BENCH_SHARE = 0.95  # Of what is left, so that `bench` ends by itself before it is killed.
_LINES_KEPT = 20

Record = dict[str, Any]


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/gpu.json"), metavar="FILE")
    parser.add_argument("--seconds", type=int, default=480, help="for all but the installing")
    parser.add_argument("--no-install", action="store_true", help="use this Python as it is")
    parser.add_argument("workloads", nargs="*", help="as for `autograd-core bench`")
    options = parser.parse_args(arguments)

    record: Record = {"format": FORMAT, "problems": {}, "check": None, "bench": None}
    try:
        _write(options.out, record)
    except OSError as error:
        parser.error(f"cannot write {options.out}: {error.strerror}")
    try:
        record["nvidia_smi"] = _run(["nvidia-smi"], seconds=30, quiet=True)[1]
        python = sys.executable if options.no_install else _prepared_python(record)
        start = time.monotonic()
        _check(python, options.seconds * _CHECK_SHARE, record)
        _write(options.out, record)
        _bench(python, options.seconds - (time.monotonic() - start), options.workloads, record)
        record["seconds"] = time.monotonic() - start
    finally:
        _write(options.out, record)
    print(f"Wrote {options.out}")
    for part, problem in record["problems"].items():
        print(f"{part}: {problem}", file=sys.stderr)
    return int(not record["problems"].keys().isdisjoint({"check", "bench"}))


def _prepared_python(record: Record) -> str:
    """Return a Python with CuPy and, if it can be had, PyTorch. This one is never changed."""
    if _has(sys.executable, *_OURS, "torch"):
        return sys.executable
    python = str(VENV / ("Scripts" if os.name == "nt" else "bin") / "python")
    version = re.search(r"CUDA Version: *(\d+)", record["nvidia_smi"])
    major = min(int(version[1]), 13) if version else None

    def attempt(part: str, *command: str) -> None:
        if problem := _run(command)[0]:
            record["problems"][part] = problem

    if major not in (12, 13):
        record["problems"]["install"] = "nvidia-smi shows no driver for CUDA 12 or later"
        return sys.executable
    if not _has(python, "pip"):
        attempt("venv", sys.executable, "-m", "venv", str(VENV))
    install = python, "-m", "pip", "install", "--quiet"
    if not _has(python, *_OURS):
        attempt("install", *install, f"{ROOT}[cuda{major}]")
    if not _has(python, *_OURS):
        return sys.executable
    if not _has(python, "torch"):
        attempt("install torch", *install, "torch", *(_TORCH_FOR_CUDA_12 if major == 12 else ()))
    return python


def _has(python: str, *modules: str) -> bool:
    code = f"import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, {modules})))"
    return _run([python, "-c", code], quiet=True)[0] is None


def _check(python: str, seconds: float, record: Record) -> None:
    command = [python, "-m", "autograd_core", "check", "--device", "cuda", "--json"]
    problem, output = _run(command, seconds)
    found = [line for line in output.splitlines() if _is_json(line)]
    record["check"] = json.loads(found[-1]) if found else None
    if problem:
        record["problems"]["check"] = problem


def _bench(python: str, seconds: float, workloads: Sequence[str], record: Record) -> None:
    with tempfile.TemporaryDirectory() as folder:
        file, budget = Path(folder, "bench.json"), max(int(seconds * _BENCH_SHARE), 1)
        flags = ["--device=cuda", "--torch-compile", "--budget", str(budget), "--json", str(file)]
        try:
            problem, _ = _run([python, "-m", "autograd_core", "bench", *workloads, *flags], seconds)
        finally:
            record["bench"] = json.loads(file.read_text()) if file.exists() else None
    if problem:
        record["problems"]["bench"] = problem


def _run(
    command: Sequence[str], seconds: float | None = None, quiet: bool = False
) -> tuple[str | None, str]:
    """Run a command in the checkout. Return what went wrong, if anything, and its output."""
    if not quiet:
        print("$", *command, flush=True)
    # Files, as a pipe would stay open for as long as any child of a killed command lives.
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        try:
            code = subprocess.call(command, cwd=ROOT, stdout=out, stderr=errors, timeout=seconds)
            problem = f"exit code {code}" if code else None
        except subprocess.TimeoutExpired:
            problem = f"stopped after {seconds:.0f} s"
        except OSError as error:
            problem = str(error)
        for file in (out, errors):
            file.seek(0)
        output, last_errors = out.read(), errors.read().splitlines()[-_LINES_KEPT:]
    if not quiet:
        print(*(line for line in output.splitlines() if not _is_json(line)), sep="\n", flush=True)
    return problem and "\n".join([problem, *last_errors]), output


def _is_json(line: str) -> bool:
    return line.startswith("{") and line.endswith("}")


def _write(path: Path, record: Record) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(record, indent=2) + "\n")


if __name__ == "__main__":
    sys.exit(main())
