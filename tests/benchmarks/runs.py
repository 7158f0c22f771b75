"""Made-up runs, in the saved format."""

import numpy as np

PEERS = ("torch", "jax")


def timing(workload, contender, seconds, **fields):
    """Return a row. `seconds` has the slots, or is the median of slots within 1% of it."""
    slots = seconds * np.linspace(0.99, 1.01, 15) if np.isscalar(seconds) else np.array(seconds)
    lower, median, upper = np.percentile(slots, [25, 50, 75]).tolist()
    return {
        **names(workload, contender),
        "unit": "step",
        "threads": 2,
        "median_seconds": median,
        "quartile_seconds": [lower, upper],
        "sample_seconds": slots.tolist(),
        **fields,
    }


def scaling(workload, contender, one, two):
    """Return a row for steps of 32 samples that take these seconds on one rank and on two."""
    return {
        **names(workload, contender),
        "batch_per_rank": 32,
        "samples_per_second": {"one_rank": 32 / one, "two_ranks": 64 / two},
        "scaling": 2 * one / two,
        "scaling_apart": 2.0,
        "step_seconds": {"one_rank": [one] * 9, "two_ranks": [two] * 9},
    }


def names(workload, contender):
    return {
        "workload": workload,
        "contender": contender,
        "device": "cuda" if "cuda" in contender else "cpu",
        "library": next((each for each in PEERS if contender.startswith(each)), "autograd_core"),
        "compiled": "compile" in contender or contender == "jax",
    }


def run(*results, kind="steps", **keys):
    return {
        "format": 1,
        "kind": kind,
        "date": "2026-01-02T03:04:05+00:00",
        "hardware": {"system": "Linux", "cpu": "Some CPU", "usable_cpus": 2, "gpus": []},
        "versions": {"autograd-core": "0.1", "numpy": "2.4", "torch": "2.13"},
        "command": "autograd-core bench --peers",
        "settings": {"dtype": "float32", "threads": None, "scale_batch": 1, "scale_depth": 1},
        "unavailable": {},
        "failed": {},
        "dropped": [],
        "results": list(results),
        **keys,
    }
