from autograd_core.benchmarks.timing import Schedule

BRIEF = Schedule(rounds=2, slot_seconds=0, warm_up_seconds=0, import_rounds=1, cold_starts=False)
