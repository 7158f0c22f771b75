"""The JSON of a run, read into records whose every field has been checked."""

from __future__ import annotations

import collections
import dataclasses
import functools
import json
import math
import reprlib
import statistics
from dataclasses import dataclass
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from autograd_core._text import read_text
from autograd_core.benchmarks.contenders import OURS
from autograd_core.benchmarks.report import FORMAT, Dropped

MAX_BYTES = 16 * 2**20
_ADVICE = "Give a file that `autograd-core bench --json FILE` wrote."
_WORDS = {str: "text", bool: "true or false", int: "a whole number", float: "a number"}

# The bounds keep out NaN and infinity, and anything whose ratios would overflow.
Positive = Annotated[float, 1e-15, 1e24]
Amount = Annotated[float, 0, 1e24]
Count = Annotated[int, 1, 10**9]


@dataclass(frozen=True)
class Row:
    workload: str
    contender: str
    device: str
    library: str
    compiled: bool

    @property
    def is_ours(self) -> bool:
        return self.library == OURS


@dataclass(frozen=True)
class Timing(Row):
    """A row of the kinds `steps` and `ops`."""

    unit: str
    median_seconds: Positive
    quartile_seconds: tuple[Positive, Positive]
    sample_seconds: list[Positive]
    threads: Count | None = None
    speedup: Positive | None = None
    fastest_torch: str | None = None
    speedup_over_fastest_torch: Positive | None = None
    speedup_over_jax: Positive | None = None
    cold_ready_seconds: Amount | None = None
    warm_ready_seconds: Amount | None = None
    peak_memory_bytes: Amount | None = None
    machine_flops_per_second: Positive | None = None
    machine_bytes_per_second: Positive | None = None
    limit: Literal["flops", "bandwidth"] | None = None
    share_of_limit: Amount | None = None

    def __post_init__(self) -> None:
        # Pages show the median and comparisons use the slots, so they must tell one story.
        median = statistics.median(self.sample_seconds or [0])
        if not math.isclose(median, self.median_seconds, rel_tol=0.01):
            raise ValueError(
                f"the median_seconds of {self.contender} on {self.workload} is not the median of "
                "its sample_seconds"
            )


@dataclass(frozen=True)
class Rates:
    one_rank: Positive
    two_ranks: Positive


@dataclass(frozen=True)
class Slots:
    one_rank: list[Positive]
    two_ranks: list[Positive]

    def __post_init__(self) -> None:
        if not (self.one_rank and self.two_ranks):
            raise ValueError("a list in step_seconds is empty")


@dataclass(frozen=True)
class Scaling(Row):
    """A row of the kind `scaling`."""

    batch_per_rank: Count
    samples_per_second: Rates
    scaling: Positive
    scaling_apart: Positive
    step_seconds: Slots


@dataclass(frozen=True)
class Hardware:
    system: str
    cpu: str
    usable_cpus: Count
    gpus: list[str]


@dataclass(frozen=True)
class Settings:
    dtype: str | None
    threads: Count | None
    scale_batch: Count
    scale_depth: Count
    batch_size: Count | None = None


@dataclass(frozen=True)
class Run:
    kind: Literal["steps", "ops", "scaling"]
    date: str
    hardware: Hardware
    versions: dict[str, str]
    command: str
    settings: Settings
    unavailable: dict[str, str]
    failed: dict[str, str]
    dropped: list[Dropped]


@dataclass(frozen=True)
class TimingRun(Run):
    results: list[Timing]


@dataclass(frozen=True)
class ScalingRun(Run):
    results: list[Scaling]


AnyRun = TimingRun | ScalingRun


def load(path: Path) -> AnyRun:
    """Read a saved run. Whatever is wrong with it is a ValueError that names the place."""
    text = read_text(path, MAX_BYTES)
    try:
        document = json.loads(text)
    except RecursionError:
        raise ValueError(f"{path} is nested far deeper than a run. {_ADVICE}") from None
    except ValueError as error:
        problem = f"is not JSON: {error}" if text.strip() else "is empty"
        raise ValueError(f"{path} {problem}. {_ADVICE}") from None
    version = document.get("format") if isinstance(document, dict) else None
    if type(version) is int and version > FORMAT:
        raise ValueError(
            f"{path} has format {version}, and this version reads up to {FORMAT}; "
            "upgrade autograd-core."
        )
    try:
        return parse(document)
    except ValueError as error:
        raise ValueError(f"{path} is not a run of bench: {error}. {_ADVICE}") from None


def parse(document: object) -> AnyRun:
    """Return the run in some plain data. Keys that a later version may add are passed over."""
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f'it is not an object with "format": {FORMAT}')
    record = ScalingRun if document.get("kind") == "scaling" else TimingRun
    run: AnyRun = _read(record, document, "")
    names = collections.Counter((row.workload, row.contender) for row in run.results)
    for (workload, contender), count in names.items():
        if count > 1:
            raise ValueError(f"results has {count} rows for {contender} on {workload}")
    return run


def _read(kind: Any, value: Any, place: str) -> Any:
    """Return `value` as the type `kind`, and never look deeper into it than that type goes."""

    def expect(holds: bool, what: str) -> None:
        if not holds:
            found = "null" if value is None else reprlib.repr(value)
            raise ValueError(f"{place} is {found}, and must be {what}")

    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return None if value is None else _read(parts[0], value, place)
    if origin is Annotated:
        number, least, most = parts
        is_number = isinstance(value, int | number) and not isinstance(value, bool)
        expect(is_number and least <= value <= most, f"{_WORDS[number]} from {least} to {most}")
        return value
    if origin is Literal:
        expect(value in parts, " or ".join(parts))
        return value
    if origin in (list, tuple):
        expect(isinstance(value, list), "a list")
        expect(origin is list or len(value) == len(parts), f"a list of {len(parts)}")
        return origin(_read(parts[0], x, f"{place}[{index}]") for index, x in enumerate(value))
    if kind in _WORDS:
        expect(isinstance(value, kind), _WORDS[kind])
        return value
    expect(isinstance(value, dict), "an object")
    if origin is dict:
        return {key: _read(parts[1], x, f"{place}.{key}") for key, x in value.items()}
    return _read_record(kind, value, f"{place}." if place else "")


def _read_record(record: Any, value: dict[str, Any], prefix: str) -> Any:
    fields = {}
    for name, kind in _fields(record).items():
        if name in value:
            fields[name] = _read(kind, value[name], prefix + name)
        elif getattr(record, name, dataclasses.MISSING) is not None:  # It has no default.
            raise ValueError(f"{prefix}{name} is missing")
    return record(**fields)


@functools.cache
def _fields(record: type) -> dict[str, Any]:
    return get_type_hints(record, include_extras=True)
