from autograd_core.benchmarks.timing import Schedule

BRIEF = Schedule(
    rounds=2, slot_seconds=0, warm_up_seconds=0, import_rounds=1, cold_starts=False, limits=False
)

FACTORY = """
import autograd_core as ag

def make(library=ag, batch_size=4):
    model = library.nn.Sequential(library.nn.Linear(3, 5), library.nn.Linear(5, 1))
    optimizer = library.optim.SGD(model.parameters(), lr=0.1)
    batch = {"x": library.randn(batch_size, 3)}

    def step():
        optimizer.zero_grad()
        loss = model(batch["x"]).square().mean()
        loss.backward()
        optimizer.step()
        return loss

    return step
"""
