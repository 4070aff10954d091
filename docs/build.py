"""Builds the manual into site/, with the files that it links to and that lie outside docs/.

The links are written for the repository, so that they work there too. The builder sees one folder,
so the pages are first copied into one, with their links made to fit.
"""

import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
PAGES = CHECKOUT / "build" / "manual"  # mkdocs.yml names it too
ROOT_PAGES = ["CHANGELOG.md", "CONTRIBUTING.md"]


def copy_page(page: Path, prefix: str) -> None:
    """Copy a page, and take this prefix off its links."""
    text = page.read_text(encoding="utf-8").replace(f"]({prefix}", "](")
    (PAGES / page.name).write_text(text, encoding="utf-8")


def main() -> int:
    shutil.rmtree(PAGES, ignore_errors=True)
    shutil.copytree(CHECKOUT / "docs", PAGES, ignore=shutil.ignore_patterns("*.py", "__pycache__"))
    shutil.copytree(CHECKOUT / "examples", PAGES / "examples", ignore=shutil.ignore_patterns("__*"))
    for page in (CHECKOUT / "docs").glob("*.md"):
        copy_page(page, "../")
    for name in ROOT_PAGES:
        copy_page(CHECKOUT / name, "docs/")
    command = [sys.executable, "-m", "zensical", "build", "--clean", "--strict"]
    return subprocess.run(command, cwd=CHECKOUT).returncode


if __name__ == "__main__":
    sys.exit(main())
