"""Judge a config's twin over Intel's plugin, simulated, as `forge verify --like` does."""

import json
import tempfile
from pathlib import Path

from forge_transforms.hpu.verify.interpreter import TWINS
from forge_transforms.hpu.verify.serving.engines import VARIABLES
from tests.support.families import saved
from tests.support.forks import fork


def judged(env, settings, *options, **variables):
    """The result, the detail and the trace."""
    with tempfile.TemporaryDirectory() as folder:
        results, config = Path(folder, "results"), saved(settings, Path(folder))
        ran = fork(env, "-m", f"{TWINS}.like", results, config, *options, **VARIABLES | variables)
        assert results.exists(), ran.stderr[-3000:]
        return json.loads(results.read_text().splitlines()[-1]) | {"log": ran.stdout + ran.stderr}


def assert_right(check, events="chunked prompts"):
    assert check["result"] == "right", check["detail"] + check["trace"]
    assert events in check["detail"]
