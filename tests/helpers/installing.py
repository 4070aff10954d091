"""Lays a package out as an installer does, without running one."""

import json
from pathlib import Path

FROM_FOLDER = {"url": "file:///project", "dir_info": {}}


def install(name, source, origin=FROM_FOLDER, installer="pip"):
    """Put a package of one file into ./site-packages, and return that folder."""
    site = Path("site-packages").absolute()
    (site / name).mkdir(parents=True)
    (site / name / "__init__.py").write_text(source)
    record = site / f"{name}-1.dist-info"
    record.mkdir()
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
    (record / "INSTALLER").write_text(installer + "\n")
    (record / "RECORD").write_text(f"{name}/__init__.py,,\n")
    if origin:
        (record / "direct_url.json").write_text(json.dumps(origin))
    return site
