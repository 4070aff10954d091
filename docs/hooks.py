"""Brings into the site the files that the manual links to, and that lie outside docs/.

The links are written for the repository, so that they work there too.
"""

from pathlib import Path

from mkdocs.structure.files import File

CHECKOUT = Path(__file__).parents[1]
ROOT_PAGES = ["CHANGELOG.md", "CONTRIBUTING.md"]


def on_files(files, config):
    examples = [f"examples/{path.name}" for path in (CHECKOUT / "examples").glob("*.py")]
    for name in [*ROOT_PAGES, *examples]:
        files.append(File.generated(config, name, abs_src_path=str(CHECKOUT / name)))
    return files


def on_page_markdown(markdown, page, **unused):
    return markdown.replace("](docs/" if page.file.src_uri in ROOT_PAGES else "](../", "](")
