"""Trains for a long time, eager and compiled at once, and fails unless memory stays flat.

python -m tests.soak [--minutes 20]

Each process has one thread, and reads its resident memory (Linux) after every epoch. A third of
the epochs is a warm-up. The medians of the other two thirds must be within `ALLOWED_GROWTH`.
"""

import argparse
import itertools
import mmap
import multiprocessing
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import autograd_core as ag
from autograd_core import nn
from autograd_core.utils.data import DataLoader

TOKENS, WIDTH, CLASSES = 100, 64, 4
BATCH, LAST_BATCH, LONGEST = 32, 11, 48
LEAST_EPOCHS = 30


class Sample(NamedTuple):
    resident_bytes: int
    python_blocks: int  # These show a leak of small objects long before a page does.


# Python's free lists fill by some 4,000 blocks between one full collection and the next.
ALLOWED_GROWTH = Sample(resident_bytes=2**20, python_blocks=5000)


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(TOKENS, WIDTH, padding_idx=0)
        self.convolve = nn.Sequential(
            nn.Conv1d(WIDTH, WIDTH, 3, padding=1), nn.BatchNorm1d(WIDTH), nn.ReLU()
        )
        self.attend = nn.TransformerEncoderLayer(WIDTH, 4, 2 * WIDTH, batch_first=True)
        self.recur = nn.LSTM(WIDTH, WIDTH, batch_first=True)
        self.head = nn.Sequential(nn.Dropout(0.1), nn.Linear(WIDTH, CLASSES))

    def forward(self, tokens):
        x = self.convolve(self.embed(tokens).mT).mT
        x = self.attend(x, src_key_padding_mask=tokens == 0)
        return self.head(self.recur(x)[0].mean(1))


def sequences(count):
    """Mostly short ones, so that the longest of a batch varies. The first token tells the label."""
    lengths = (4 + (LONGEST - 4) * ag.rand(count) ** 16).long().tolist()
    return [(x, x[0] % CLASSES) for x in (ag.randint(1, TOKENS, (n,)) for n in lengths)]


def padded(samples):
    """Pad to a multiple of 8, as the manual advises for a compiled step."""
    tokens, labels = zip(*samples, strict=True)
    batch = nn.utils.rnn.pad_sequence(tokens, batch_first=True)
    return nn.functional.pad(batch, (0, -batch.size(1) % 8)), ag.stack(labels)


def epochs(compiled, folder):
    """Train for ever, and yield the held-out accuracy after each epoch."""
    ag.manual_seed(0)
    training = DataLoader(
        sequences(20 * BATCH + LAST_BATCH), BATCH, shuffle=True, collate_fn=padded
    )
    held_out = DataLoader(sequences(3 * BATCH + 5), BATCH, collate_fn=padded)
    model = Classifier()
    optimizer = ag.optim.AdamW(model.parameters(), lr=2e-3)
    schedule = ag.optim.lr_scheduler.CosineAnnealingWarmRestarts(optimizer, 500)

    @ag.compile(fullgraph=True, disable=not compiled)
    def step(tokens, labels):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(tokens), labels, label_smoothing=0.1)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        return loss

    @ag.compile(fullgraph=True, disable=not compiled)
    def count_right(tokens, labels):
        return (model(tokens).argmax(1) == labels).sum()

    # A rare shape would otherwise get its plan long after the warm-up.
    for shape in itertools.product((BATCH, LAST_BATCH), range(8, LONGEST + 1, 8)):
        for _ in range(3):
            step(ag.randint(1, TOKENS, shape), ag.randint(CLASSES, shape[:1]))
    while True:
        model.train()
        for batch in training:
            loss = step(*batch).item()
            schedule.step()
        model.eval()
        with ag.no_grad():
            right = sum(count_right(*batch).item() for batch in held_out)
        state = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "loss": loss}
        ag.save(state, folder / "checkpoint.safetensors")
        yield right / len(held_out.dataset)


def soak(compiled, seconds):
    """Return a sample for each epoch, and the last accuracy."""
    ag.set_num_threads(1)
    deadline = time.monotonic() + seconds
    # The samples wait in a file, or they would be the leak.
    with tempfile.TemporaryDirectory() as folder, Path(folder, "samples").open("w+") as log:
        run = epochs(compiled, Path(folder))
        accuracy = next(run)
        while time.monotonic() < deadline:
            accuracy = next(run)
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            print(pages * mmap.PAGESIZE, sys.getallocatedblocks(), file=log, flush=True)
        log.seek(0)
        return [Sample(*map(int, line.split())) for line in log], accuracy


def judge(samples):
    """Return whether memory is flat, and the figures."""
    if len(samples) < LEAST_EPOCHS:
        return False, f"{len(samples)} epochs are too few to tell; give it more --minutes"
    third = len(samples) // 3
    middle, last = (
        Sample(*map(statistics.median_low, zip(*part, strict=True)))
        for part in (samples[-2 * third : -third], samples[-third:])
    )
    is_flat = all(b - a <= most for a, b, most in zip(middle, last, ALLOWED_GROWTH, strict=True))
    return is_flat, (
        f"{'flat' if is_flat else 'GROWING'} over {len(samples)} epochs: "
        f"{middle.resident_bytes / 2**20:.1f} then {last.resident_bytes / 2**20:.1f} MiB resident, "
        f"{middle.python_blocks} then {last.python_blocks} Python blocks"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    seconds = 60 * parser.parse_args().minutes
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as processes:
        runs = {
            name: processes.submit(soak, name == "compiled", seconds)
            for name in ("eager", "compiled")
        }
    failed = False
    for name, run in runs.items():
        samples, accuracy = run.result()
        is_flat, figures = judge(samples)
        print(f"{name}: {figures}; accuracy {accuracy:.0%}")
        failed |= not is_flat
    sys.exit(failed)


if __name__ == "__main__":
    main()
