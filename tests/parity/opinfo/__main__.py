"""Compare every operator with PyTorch's, on all of PyTorch's own samples.

An operator passes when all its samples do. WRONG is a different answer with no error, ERROR is an
exception, and MISSING is a name that does not exist. Any failure that scope.py does not explain
makes the exit status 1.
"""

import argparse
import os
import sys

import autograd_core as ag
from tests import cuda_emulator, devices
from tests.parity.opinfo.comparison import operators, verdicts
from tests.parity.opinfo.scope import KNOWN_FAILURES, MODES


def run(mode, chosen, seed, is_verbose):
    """Print the outcome in one mode, and tell whether every failure is a known one."""
    failing, passed, agreeing = {"MISSING": [], "ERROR": [], "WRONG": []}, 0, 0
    for name, variants in chosen.items():
        found = verdicts(variants, mode, seed)
        kinds = {each.kind for each in found}
        passed += kinds == {"ok"}
        agreeing += sum(each.kind == "ok" for each in found)
        for kind in kinds - {"ok"}:
            failing[kind].append(name)
        for each in found:
            if is_verbose and each.kind != "ok":
                print(*each)
    for kind, names in failing.items():
        for name in names:
            print(f"{kind} {name}: {KNOWN_FAILURES.get((name, mode), 'UNEXPECTED')}")
    failed = {name for names in failing.values() for name in names}
    missing, raising, wrong = map(len, failing.values())
    print(
        f"{mode}: {passed}/{passed + len(failed)} operators pass, {wrong} wrong, {raising} raise, "
        f"{missing} missing; {agreeing} samples agree",
        flush=True,
    )
    return all((name, mode) in KNOWN_FAILURES for name in failed)


def main():
    parser = argparse.ArgumentParser("python -m tests.parity.opinfo", description=__doc__)
    parser.add_argument("names", nargs="*", help="operators, by their name or its last part")
    parser.add_argument("--mode", action="append", choices=MODES, help="by default, all of them")
    parser.add_argument("--device", default="cpu", help="where this library's side runs")
    parser.add_argument("--emulator", action="store_true", help="emulate CUDA")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("-v", "--verbose", action="store_true", help="show each failing sample")
    args = parser.parse_args()
    if args.emulator:
        cuda_emulator.install()
        devices.hide_first_uses(cuda_emulator)
        os.environ.setdefault("AUTOGRAD_CORE_TUNING", "cublas")
    ag.set_default_device(args.device)
    chosen = {
        name: variants
        for name, variants in operators().items()
        if not args.names or {name, name.rsplit(".", 1)[-1]} & set(args.names)
    }
    if not chosen:
        parser.error(f"no operator in scope is named {' or '.join(args.names)}")
    outcomes = [run(mode, chosen, args.seed, args.verbose) for mode in args.mode or MODES]
    sys.exit(not all(outcomes))


main()
