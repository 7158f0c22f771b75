"""The project's checks. `nox` runs all but `bench`; arguments after `--` go to the tool."""

import json
import os
import subprocess
import tempfile
import venv
import zipfile
from pathlib import Path

import nox

nox.options.sessions = ["lint", "types", "tests", "parity", "build"]

ROOT = Path(__file__).parent
PYPROJECT = nox.project.load_toml(ROOT / "pyproject.toml")
DIGITS_ACCURACY = 0.97


def groups(*names: str) -> tuple[str, ...]:
    return nox.project.dependency_groups(PYPROJECT, *names)


@nox.session
def lint(session: nox.Session) -> None:
    """Check style, formatting and the direction of imports."""
    session.install(*groups("lint"))
    session.run("ruff", "check", "--output-format", "concise")
    session.run("ruff", "format", "--check")
    session.run("lint-imports")


@nox.session
def types(session: nox.Session) -> None:
    """Check types, strictly."""
    session.install(".", *groups("types"))
    session.run("mypy", *session.posargs)


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests that need no PyTorch, on the CPU and on emulated CUDA."""
    session.install(".[test]", *groups("emulator"))
    session.run("python", "-m", "pytest", "--ignore", "tests/parity", *session.posargs)


@nox.session
def parity(session: nox.Session) -> None:
    """Run the tests that compare with PyTorch."""
    session.install(".[test]", *groups("emulator", "parity"))
    session.run("python", "-m", "pytest", "tests/parity", *session.posargs)


@nox.session
def bench(session: nox.Session) -> None:
    """Time the workloads beside PyTorch and JAX."""
    session.install(".", *groups("parity"))
    session.run("python", "-m", "autograd_core", "bench", *session.posargs)


@nox.session
def build(session: nox.Session) -> None:
    """Build a wheel from the sdist, install it away from the checkout, and train with it."""
    session.install(*groups("build"))
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        session.run("python", "-m", "build", "--outdir", scratch, silent=True)
        (wheel,) = scratch.glob("*-py3-none-any.whl")
        with zipfile.ZipFile(wheel) as archive:
            if missing := source_files() - set(archive.namelist()):
                session.error(f"the wheel lacks {sorted(missing)}")

        venv.create(scratch / "venv", with_pip=True)
        scripts = scratch / "venv" / ("Scripts" if os.name == "nt" else "bin")
        python = (scripts / "python", "-m")
        session.run(*python, "pip", "install", f"{wheel}[test]", external=True, silent=True)
        # This environment has neither PyTorch nor CuPy, and every test file must load without them.
        session.run(*python, "pytest", "--collect-only", external=True, silent=True)

        with session.chdir(scratch):
            output = session.run(
                *(scripts / "autograd-core", "train", "--json"),
                env={"XDG_CACHE_HOME": str(scratch / "cache")},
                external=True,
                silent=True,
            )
    metrics = json.loads(str(output).splitlines()[-1])
    session.log(metrics)
    if metrics["test_accuracy"] < DIGITS_ACCURACY:
        session.error(f"digits did not reach {DIGITS_ACCURACY:.0%}")


def source_files() -> set[str]:
    """Return where each tracked file of the source folders belongs in a wheel."""
    folders = PYPROJECT["tool"]["setuptools"]["package-dir"]
    places = {folder: package.replace(".", "/") for package, folder in folders.items()}
    tracked = subprocess.check_output(["git", "ls-files", *places], cwd=ROOT, text=True)
    parts = (path.split("/", 1) for path in tracked.splitlines())
    links = set(places.values())
    return {f"{places[folder]}/{rest}" for folder, rest in parts} - links
