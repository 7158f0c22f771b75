"""Builds the manual into build/docs/html. A broken link or anchor, or a missing name, fails it.

The pages are written for GitHub and hold nothing of Sphinx's, so they are built from a copy, to
which the navigation and the API reference are added.
"""

import gc
import re
import shutil
import sys
from pathlib import Path

from sphinx.application import Sphinx

from docs.site import reference
from docs.site.reference import FENCE

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
BUILD = ROOT / "build" / "docs"

# The pages, and the files that they link to.
COPIED = [
    "CONTRIBUTING.md",
    "docs/**/*.md",
    "docs/**/*.png",
    "docs/**/*.svg",
    "examples/*.py",
    "autograd_core/cli/recipes/digits.md",
    "tests/cuda_emulator/README.md",
]
# A row of the README's table of pages: a heading, if a group begins there, and a link.
ROW = re.compile(r"^\| *(?:\*\*(.+?)\*\*)? *\| \[(.+?)\]\((\S+\.md)\) \|", re.MULTILINE)


def navigation(readme: str) -> dict[str, list[str]]:
    """Return the sidebar's entries by heading. A page that the README omits fails the build."""
    groups: dict[str, list[str]] = {}
    for heading, title, path in ROW.findall(readme):
        if heading:
            entries = groups[heading] = []
        entries.append(f"{title} <{path}>")
    groups["Reference"].append("API <api/index.md>")
    return groups


def write_sources(folder: Path) -> None:
    for path in (path for pattern in COPIED for path in ROOT.glob(pattern)):
        copy = folder / path.relative_to(ROOT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
        if path.suffix == ".md" and path.parent not in (ROOT, ROOT / "docs"):
            # A note among the sources is reached by links alone.
            copy.write_text(f"---\norphan: true\n---\n{path.read_text('utf-8')}", "utf-8")

    home = (ROOT / "README.md").read_text("utf-8")
    for heading, entries in navigation(home).items():
        lines = ["", f"{FENCE}{{toctree}}", ":hidden:", f":caption: {heading}", *entries, FENCE, ""]
        home += "\n".join(lines)
    (folder / "index.md").write_text(home, "utf-8")

    (folder / "api").mkdir()
    for name, text in reference.pages():
        (folder / "api" / f"{name}.md").write_text(text, "utf-8")


def main() -> None:
    gc.disable()  # Sphinx keeps most of what it makes, so collecting only costs time.
    shutil.rmtree(BUILD, ignore_errors=True)
    write_sources(BUILD / "source")
    folders = BUILD / "source", HERE, BUILD / "html", BUILD / "doctrees"
    sphinx = Sphinx(*folders, "html", status=None, warningiserror=True)
    sphinx.build()
    if missing := reference.public_paths() - sphinx.env.domains.python_domain.objects.keys():
        sys.exit(f"the API reference lacks {sorted(missing)}")
    if sphinx.statuscode:
        sys.exit("the manual has the faults above; paths under build/docs/source are copies")
    print(f"The manual is at {BUILD / 'html' / 'index.html'}")


if __name__ == "__main__":
    main()
