"""From the flags of `bench` to what it times, and with which contenders."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from autograd_core.backends import settings
from autograd_core.benchmarks import timing, user_step
from autograd_core.benchmarks.contenders import OURS, PEER, BenchmarkError, Contender, with_plugins
from autograd_core.benchmarks.tasks import Task
from autograd_core.benchmarks.workloads import (
    HALF_TYPES,
    INFERENCE,
    LARGE,
    STANDARD,
    UNSCALED,
    VARIANTS,
    Scale,
)
from autograd_core.cli._bench_shared import check_device, chosen
from autograd_core.cli._errors import CommandError, explained

_MODES = "eager", "compiled"
_DTYPES = "float32", "float64", *HALF_TYPES


@dataclass(frozen=True)
class Lineup:
    """The flags that choose contenders."""

    backends: Sequence[str] = ()
    device: str | None = None
    modes: Sequence[str] = ()
    peers: bool = False
    torch_compile: bool = False
    only: Sequence[str] = ()
    threads: int | None = None

    def contenders(self) -> list[Contender]:
        check_device(self.device)
        known = [each for each in with_plugins() if self.device in (None, each.device)]
        ours = self._named(known) if self.only else self._ours(known)
        devices = {each.device for each in ours}
        wanted = {
            *ours,
            *(each for each in known if each.device in devices and self._is_peer(each)),
        }
        return [each._replace(threads=self.threads) for each in known if each in wanted]

    def among(self, is_able: Callable[[Contender], bool], command: str) -> list[Contender]:
        """Return the contenders of a narrower command, whose only peer is plain PyTorch."""
        named = replace(self, peers=False).contenders()
        if self.only and (unable := [each.name for each in named if not is_able(each)]):
            raise CommandError(f"`{command}` cannot time {unable[0]!r}; leave it out of --only.")
        return [x for x in self.contenders() if is_able(x) and (x in named or not x.fused)]

    def _named(self, known: Sequence[Contender]) -> list[Contender]:
        if self.backends or self.modes:
            raise CommandError(
                "--only names the contenders itself; leave out --backend and --mode."
            )
        names = chosen(self._kind("contender"), self.only, [each.name for each in known], {})
        return [each for each in known if each.name in names]

    def _ours(self, known: Sequence[Contender]) -> list[Contender]:
        families = list(dict.fromkeys(each.backend for each in known if each.backend))
        usual = [name for name in families if name != "cupy" or settings.is_native_off()]
        backends = chosen(self._kind("backend"), self.backends, families, {}) or usual
        modes = chosen("mode", self.modes, _MODES, {})

        def is_wanted(each: Contender) -> bool:
            if modes:
                return _MODES[each.compiled] in modes
            # Elsewhere a plan is replayed from Python, and gains little.
            return not each.compiled or each.backend in ("native", "cuda")

        return [each for each in known if each.backend in backends and is_wanted(each)]

    def _kind(self, noun: str) -> str:
        return noun if self.device is None else f"{self.device} {noun}"

    def _is_peer(self, contender: Contender) -> bool:
        if contender.library == PEER and contender.compiled:
            return self.torch_compile
        return contender.library != OURS and (self.peers or self.torch_compile)


def tasks(
    given: Sequence[str], contenders: Sequence[Contender], scale: Scale, dtype: str | None
) -> list[Task]:
    """Return the workloads in the order given. The large ones need a GPU, or to be named."""
    if scale.batch_size is not None and scale.batch != 1:
        raise CommandError("--batch-size and --scale-batch both set the batch; give only one.")
    if dtype is not None and (dtype := dtype.lower()) not in _DTYPES:
        raise CommandError(f"--dtype is {dtype!r}; choose from {', '.join(_DTYPES)}.")
    on_gpu = all(each.device == "cuda" for each in contenders)
    groups: dict[str, Iterable[str]] = {
        "standard": timing.DEFAULT_NAMES,
        "variants": VARIANTS,
        "inference": INFERENCE,
        "large": LARGE,
        "all": [name for name in timing.NAMES if on_gpu or name not in LARGE],
    }
    names = []
    for word in given or ([*LARGE, *STANDARD] if on_gpu else ["standard"]):
        if user_step.is_named(word):
            with explained(BenchmarkError):
                user_step.locate(word)
            names.append(word)
        else:
            names += chosen("workload", [word], timing.NAMES, groups)
    if set(names) == {"import"} and (dtype or scale != UNSCALED):
        raise CommandError("an import has no dtype or size; leave those flags out.")
    return [Task(name, scale, dtype) for name in dict.fromkeys(names)]
