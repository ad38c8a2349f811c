"""Real vLLM releases, downloaded into forge's cache, and wheels forged from them."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from urllib.parse import urljoin, urlsplit
from urllib.request import urlopen

import platformdirs
from filelock import FileLock
from packaging.version import Version

from forge.sources.cache import cached_wheel
from forge_transforms.hpu.rules import releases

ROOT = Path(__file__).parents[2]
CACHE = platformdirs.user_cache_path("vllm-forge-tests")
PINNED, LATER = releases.PINNED, releases.PORTED
UNUSED_FOR_SECONDS = 24 * 3600


class NotBuilt(Exception):
    """With the exit status, and what forge said."""


@cache
def wheel(version):
    return cached_wheel("vllm", Version(version), print)


@cache
def sdist(version):
    """Fetched directly: pip would run its setup.py."""
    path = CACHE / "sdists" / f"vllm-{version}.tar.gz"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"):
        if not path.exists():
            page = f"{_index_url().rstrip('/')}/vllm/"
            with urlopen(page) as response:
                links = re.findall(r'href="([^"]+)"', response.read().decode())
            link = next(link for link in links if urlsplit(link).path.endswith(path.name))
            part = path.with_suffix(".part")
            with urlopen(urljoin(page, link)) as response, part.open("wb") as file:
                shutil.copyfileobj(response, file)
            part.replace(path)
    return path


def forged(version, *options):
    """The vLLM wheel that today's code builds. A companion lies beside it."""
    options = [str(option) for option in options]
    inputs = [Path(option).stat().st_mtime for option in options if Path(option).is_file()]
    key = hashlib.sha256(repr([_code_digest(), version, options, inputs]).encode()).hexdigest()
    folder = CACHE / "forged" / key[:12]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder.parent}.lock"):
        if not folder.exists():
            _remove_unused(folder.parent)
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                result = forge("build", "--source", wheel(version), "--out", scratch, *options)
                if result.returncode:
                    raise NotBuilt(result.returncode, result.stderr)
                shutil.copytree(scratch, folder)
        folder.touch()
    return next(folder.glob("vllm-*.whl"))


def forge(*arguments, **options):
    """Run the command in a process of its own."""
    command = [sys.executable, "-m", "forge", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, **{"text": True, **options})


def without_data_parallel_condition(text):
    """The fault of sequence-parallel-moe, which only development versions have."""
    return re.sub(
        r"(?s)(def use_sequence_parallel_moe.*?)and self.data_parallel_size > 1",
        r"\1",
        text,
        count=1,
    )


def _index_url():
    from pip._internal.commands import create_command

    return create_command("download").parse_args([])[0].index_url


@cache
def _code_digest():
    patterns = ("forge/**/*.py", "transforms/**/*.py", "transforms/**/*.toml")
    files = sorted(path for pattern in patterns for path in ROOT.glob(pattern))
    shaping = [path for path in files if not {"probes", "simulator", "verify"} & set(path.parts)]
    content = b"".join(path.read_bytes() for path in shaping)
    return hashlib.sha256(content + os.environb.get(b"SOURCE_DATE_EPOCH", b"")).hexdigest()


def _remove_unused(parent):
    for folder in parent.iterdir():
        if time.time() - folder.stat().st_mtime > UNUSED_FOR_SECONDS:
            shutil.rmtree(folder)
