"""Let environments share their bytecode: most files of one forged wheel are those of the last.

Python trusts bytecode whose source still has the same size and time. So each source gets a digest
of its text as its time, and where the text differs, Python compiles it anew.
"""

import os
import zlib
from pathlib import Path


def share(site_packages: Path, store: Path) -> None:
    sources = list(site_packages.glob("vllm*/**/*.py"))
    for path in sources:
        time = zlib.crc32(path.read_bytes()) >> 1
        os.utime(path, (time, time))
    for folder in {path.parent for path in sources}:
        shared = store / folder.relative_to(site_packages) / "__pycache__"
        shared.mkdir(parents=True, exist_ok=True)
        (folder / "__pycache__").symlink_to(shared)
