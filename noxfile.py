"""The project's checks. `nox` runs those that CI does; `--` passes on arguments."""

import json
import os
import platform
import shutil
import subprocess
import tempfile
import venv
import zipfile
from pathlib import Path

import nox

nox.options.sessions = ["lint", "types", "tests", "parity", "build", "docs", "targets", "asan"]

ROOT = Path(__file__).parent
PYPROJECT = nox.project.load_toml(ROOT / "pyproject.toml")
DIGITS_ACCURACY = 0.97
WHEEL_BYTES = 2_000_000
ARRAY_API_SHARE = 0.97
SPEECH_PACKAGES = ["alsa-utils", "asterisk-core-sounds-en-wav", "pocketsphinx-testdata"]
RL_GOALS = {"dqn.py": 475, "dqn.py --double --prioritised": 475, "td3.py": -200}

# Those of the build cache and of accuracy reach no kernel that the rest do not.
SANITIZED_TESTS = [
    *("tests/native", "tests/compiler/test_random_programs.py"),
    *(f"--ignore=tests/native/test_{name}.py" for name in ("ahead", "build", "maths", "pools")),
]
SANITIZED_THREADS = {"g++": (1, 3), "clang++": (2, 8)}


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
    session.install(".[test]", *groups("compiler", "emulator"))
    session.run(
        "python", "-m", "pytest", "--all-cases", "--ignore", "tests/parity", *session.posargs
    )


@nox.session(python=PYPROJECT["project"]["requires-python"].removeprefix(">="))
def oldest(session: nox.Session) -> None:
    """Run the tests on the oldest Python and required packages that pyproject.toml allows."""
    bounds = [each.partition(",")[0] for each in PYPROJECT["project"]["dependencies"]]
    session.install(".[test]", *(each.replace(">=", "==") for each in bounds))
    session.run("python", "-m", "pytest", *session.posargs)


@nox.session
def parity(session: nox.Session) -> None:
    """Run the tests that compare with PyTorch."""
    session.install(".[test]", *groups("emulator", "parity"))
    session.run("python", "-m", "pytest", "--all-cases", "tests/parity", *session.posargs)


@nox.session
def docs(session: nox.Session) -> None:
    """Build the manual into build/docs/html, and fail on a broken link or anchor."""
    session.install(".", "einops", *groups("docs"))
    session.run("python", "-m", "docs.site")


@nox.session
def opinfo(session: nox.Session) -> None:
    """Run all of PyTorch's operator samples, in every mode, on the CPU."""
    session.install(".[test]", *groups("parity"))
    session.run("python", "-m", "tests.parity.opinfo", *session.posargs)


@nox.session
def opinfo_cuda(session: nox.Session) -> None:
    """Run all of PyTorch's operator samples on emulated CUDA."""
    session.install(".[test]", *groups("emulator", "parity"))
    options = "--device", "cuda", "--emulator"
    session.run("python", "-m", "tests.parity.opinfo", *options, *session.posargs)


@nox.session
def pretrained(session: nox.Session) -> None:
    """Compare the models with torchvision, timm and transformers. It downloads 1 GB of weights."""
    session.install(".[test]", *groups("pretrained"))
    session.run("python", "-m", "pytest", "-s", "tests/parity/originals.py", *session.posargs)


@nox.session
def array_api(session: nox.Session) -> None:
    """Run the consortium's array-api-tests. Give the folder of a clone, with its submodule."""
    if not session.posargs:
        session.error("clone github.com/data-apis/array-api-tests recursively, and pass its folder")
    suite, report = (
        Path(session.posargs[0]).resolve(),
        Path(session.create_tmp()).resolve() / "json",
    )
    session.install(".", "-r", str(suite / "requirements.txt"))
    with session.chdir(suite):
        session.run(
            *("pytest", "array_api_tests", "-q", "--tb=no", "--disable-deadline"),
            *("--max-examples=100", "--json-report", f"--json-report-file={report}"),
            env={"ARRAY_API_TESTS_MODULE": "autograd_core.array_api"},
            success_codes=[0, 1],
        )
    summary = json.loads(report.read_text())["summary"]
    share = summary["passed"] / (summary["total"] - summary.get("skipped", 0))
    (session.log if share >= ARRAY_API_SHARE else session.error)(f"{share:.1%} passed")


@nox.session
def registers(session: nox.Session) -> None:
    """Compile every CUDA kernel that the tests reach for three architectures, with no spills."""
    session.install(".[test]", *groups("emulator"))
    session.run("python", "-m", "tests.cuda.registers")


@nox.session
def targets(session: nox.Session) -> None:
    """Compile every kernel source for AVX-512, AVX2, plain x86-64 and aarch64."""
    session.install(".")
    session.run("python", "-m", "tests.native.targets", *session.posargs)


@nox.session
@nox.parametrize("compiler", ["g++", "clang++"], ids=["gcc", "clang"])
def asan(session: nox.Session, compiler: str) -> None:
    """Run the kernels' tests under AddressSanitizer, at several numbers of threads."""
    session.install(".[test]")
    with tempfile.TemporaryDirectory() as scratch:
        env = sanitizer_environment(compiler, Path(scratch))
        overrun = ("python", "-m", "tests.native.overrun")
        said = session.run(*overrun, env=env, silent=True, success_codes=[0, 1])
        if "heap-buffer-overflow" not in str(said):
            session.error(f"the sanitizer missed a deliberate overrun: {said}")
        for threads in SANITIZED_THREADS[compiler]:
            session.run(
                # A report ends the process, so pytest must not be holding standard error.
                *("python", "-m", "pytest", "-q", "--capture=sys", "--device=cpu"),
                *(session.posargs or SANITIZED_TESTS),
                env=env | {"OMP_NUM_THREADS": str(threads)},
            )


def sanitizer_environment(compiler: str, scratch: Path) -> dict[str, str]:
    """Return the variables under which an ordinary Python builds and runs sanitized kernels."""
    if compiler == "g++":
        # GCC does not check masked loads and stores, and the two compilers then cover two widths.
        narrow = "-mno-avx512f" if platform.machine() == "x86_64" else ""
        runtime, options = "libasan.so", narrow
    else:
        runtime, options = f"libclang_rt.asan-{platform.machine()}.so", "-shared-libasan"
    # The sanitizer intercepts `throw`, so the C++ library has to be there when it starts.
    preloaded = [
        subprocess.check_output([compiler, f"-print-file-name={name}"], text=True).strip()
        for name in (runtime, "libstdc++.so.6")
    ]
    wrapper = scratch / "compiler"
    flags = f"-fsanitize=address -O1 -g1 {options}"
    wrapper.write_text(f'#!/bin/sh\nunset LD_PRELOAD\nexec {compiler} "$@" {flags}\n')
    wrapper.chmod(0o755)
    return {
        "CXX": str(wrapper),
        "XDG_CACHE_HOME": str(scratch),
        "LD_PRELOAD": " ".join(preloaded),
        # Python frees little at exit, and some tests ask for more memory than there is.
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1:malloc_context_size=2",
    }


@nox.session
def fuzz(session: nox.Session) -> None:
    """Fuzz each file reader for a minute. Arguments name readers, or are libFuzzer's options."""
    session.install(".[test]", *groups("fuzz"))
    session.run("python", "-m", "tests.serialization.fuzz", *session.posargs)


@nox.session
def bench(session: nox.Session) -> None:
    """Time the workloads beside PyTorch and JAX."""
    session.install(".", *groups("parity"))
    session.run("python", "-m", "autograd_core", "bench", *session.posargs)


@nox.session
def soak(session: nox.Session) -> None:
    """Train for 20 minutes, or `--minutes`, eager and compiled, and require flat memory."""
    session.install(".")
    session.run("python", "-m", "tests.soak", *session.posargs)


@nox.session
def rl(session: nox.Session) -> None:
    """Train each agent in examples/ from three seeds, of which two must reach its goal."""
    session.install(".[rl]")
    missed = []
    for program, goal in RL_GOALS.items():
        scores = []
        for seed in range(3):
            command = "python", *f"examples/{program} --seed {seed}".split()
            output = session.run(*command, env={"OMP_NUM_THREADS": "1"}, silent=True, stderr=None)
            *_, progress, verdict = str(output).splitlines()
            session.log(f"{progress}; {verdict}")
            scores.append(float(verdict.split()[-1]))
        if sum(score >= goal for score in scores) < 2:
            missed.append(f"{program} scored {scores}, and two must reach {goal}")
    if missed:
        session.error("; ".join(missed))


@nox.session
def speech(session: nox.Session) -> None:
    """Train the speech enhancer on Debian's recordings, and require a gain of 5 dB."""
    session.install(".")
    with tempfile.TemporaryDirectory() as scratch:
        with session.chdir(scratch):
            session.run("apt-get", "download", *SPEECH_PACKAGES, external=True)
        for package in Path(scratch).glob("*.deb"):
            session.run("dpkg", "--extract", package, scratch, external=True)
        session.run("python", "-m", "tests.speech.long_run", scratch, *session.posargs)


@nox.session
def build(session: nox.Session) -> None:
    """Build a wheel from the sdist, install it away from the checkout, and use it."""
    session.install(*groups("build", "types"))
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        session.run("python", "-m", "build", "--outdir", scratch, silent=True)
        (wheel,) = scratch.glob("*.whl")
        check_wheel(session, wheel)

        venv.create(scratch / "venv", with_pip=True)
        scripts = scratch / "venv" / ("Scripts" if os.name == "nt" else "bin")
        python = (scripts / "python", "-m")
        session.run(
            *python, "pip", "install", "--no-compile", f"{wheel}[test]", external=True, silent=True
        )
        # This environment has neither PyTorch nor CuPy, and every test file must load without them.
        session.run(*python, "pytest", "--collect-only", external=True, silent=True)

        with session.chdir(scratch):
            program = shutil.copy(ROOT / "tests" / "typed_program.py", scratch)
            session.run("mypy", "--strict", "--python-executable", scripts / "python", program)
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


def check_wheel(session: nox.Session, wheel: Path) -> None:
    """Require a wheel that is pure Python, small, typed and complete."""
    if not wheel.name.endswith("-py3-none-any.whl"):
        session.error(f"{wheel.name} is not pure Python")
    if (size := wheel.stat().st_size) >= WHEEL_BYTES:
        session.error(f"the wheel has {size:,} bytes, and must stay under {WHEEL_BYTES:,}")
    with zipfile.ZipFile(wheel) as archive:
        if missing := {"autograd_core/py.typed", *source_files()} - set(archive.namelist()):
            session.error(f"the wheel lacks {sorted(missing)}")


def source_files() -> set[str]:
    """Return where each tracked file of the source folders belongs in a wheel."""
    folders = PYPROJECT["tool"]["setuptools"]["package-dir"]
    places = {folder: package.replace(".", "/") for package, folder in folders.items()}
    tracked = subprocess.check_output(["git", "ls-files", *places], cwd=ROOT, text=True)
    parts = (path.split("/", 1) for path in tracked.splitlines())
    links = set(places.values())
    return {f"{places[folder]}/{rest}" for folder, rest in parts} - links
