"""Run `forge verify`, and the scripts beside the release tests, in an environment."""

import json
import sys
from pathlib import Path

from forge_transforms.hpu import TARGET
from forge_transforms.hpu.verify.staging import with_checks
from tests.support.forks import fork

SCRIPTS = Path(__file__).parent.parent / "releases" / "scripts"

# The transforms that each release needs.
_COMMON = {
    "adapter-checks",
    "cuda-streams",
    "dead-ends",
    "dynamic-compile",
    "empty-cache",
    "expert-bias",
    "free-blocks",
    "head-bias",
    "layer-counts",
    "layer-refs",
    "logit-bias",
    "lora-subclass",
    "oink-dispatch",
    "query-scale",
    "request-checks",
    "unused-norms",
}
FAULTS = {
    "0.26.0": _COMMON | {"batched-count", "gemma-heads", "video-rate", "yarn-scale"},
    "0.36.0": _COMMON,
}
PLUGIN_FAULTS = {it.id for it in TARGET.transforms if it.id.startswith("plugin-")}


def verify(env, *options, **variables):
    """The exit status, the facts, and the checks by name."""
    forge = Path(sys.executable).with_name("forge")
    ran = env.run(forge, "verify", "--simulate", "--json", *options, **variables)
    assert ran.stdout, ran.stderr
    report = json.loads(ran.stdout)
    return ran.returncode, report["facts"], {check["name"]: check for check in report["checks"]}


def names(checks, *results):
    return {name for name, check in checks.items() if check["result"] in results}


def simulate_script(env, name, *arguments, afresh=False, **variables):
    """Run a script over the simulator, and give the JSON that it prints after `RESULT`.

    Over Intel's plugin it runs in a fork that has vLLM imported, unless it must start `afresh`.
    """
    command = SCRIPTS / name, *arguments
    if env.is_shared_pair and not afresh:
        ran = fork(env, *command, **variables)
    else:
        ran = env.simulate("python", *command, **with_checks(variables))
    assert ran.returncode == 0, ran.stdout[-4000:] + ran.stderr[-4000:]
    return json.loads(ran.stdout.rpartition("RESULT ")[2].splitlines()[0])
