"""The record of what is public. Run as a program, it adds what is new, and refuses what breaks."""

import re
import sys
from pathlib import Path

from tests.api.surface import surface

RECORD = Path(__file__).with_name("record.txt")
COMMAND = "python -m tests.api.record"


def text_of(entries):
    return "".join(f"{name}{entries[name]}\n" for name in sorted(entries))


def recorded():
    lines = RECORD.read_text("utf-8").splitlines()
    return dict(re.fullmatch(r"(.*?)((?:\(|: ).*|)", line).groups() for line in lines)


def _parsed(parameters):
    """Return the positional parameters, the defaults of those with names, and any stars."""
    words = [word for word in parameters[1:-1].split(", ") if word]
    end = next((place for place, word in enumerate(words) if word[0] == "*"), len(words))
    start = words.index("/") + 1 if "/" in words else 0
    positional = [word.partition("=") for word in words[:end] if word != "/"]
    named = dict(word.partition("=")[::2] for word in words[start:] if word[0] != "*")
    return positional, named, {word.count("*") for word in words if word[0] == "*" and word != "*"}


def still_serves(old, new):
    """Tell whether every use that `old` allowed means the same under `new`."""
    if old == new or old in ("", ": required"):
        return True
    if not (old.startswith("(") and new.startswith("(")):
        return False
    (old_places, old_named, old_stars), (places, named, stars) = _parsed(old), _parsed(new)
    added = places[len(old_places) :]
    old_names = {*old_named, *(name for name, _, _ in places[: len(old_places)])}
    return (
        old_stars <= stars
        and len(places) >= len(old_places)
        and not (added and 1 in old_stars)
        and all(
            (name == old_name or old_name not in old_named) and old_default in ("", default)
            for (old_name, _, old_default), (name, _, default) in zip(
                old_places, places, strict=False
            )
        )
        and all(default for _, _, default in added)
        and all(name in named and old_named[name] in ("", named[name]) for name in old_named)
        and all(named[name] for name in named.keys() - old_names)
    )


def breaks():
    present = surface(with_inherited=True)
    return [
        f"{name}{old} " + (f"has become {name}{present[name]}" if name in present else "is gone")
        for name, old in recorded().items()
        if name not in present or not still_serves(old, present[name])
    ]


def complaint(broken):
    return "\n".join(["This breaks users' programs. Keep the old form working:", *broken])


if __name__ == "__main__":
    if broken := breaks():
        sys.exit(complaint(broken))
    RECORD.write_text(text_of(surface()), "utf-8", newline="\n")
