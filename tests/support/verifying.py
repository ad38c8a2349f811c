"""Run `forge verify`, and the scripts beside the release tests, in an environment."""

import json
import sys
from pathlib import Path

from forge_transforms.hpu.verify.staging import with_checks

SCRIPTS = Path(__file__).parent.parent / "releases" / "scripts"

# The transforms that each release needs.
_COMMON = {
    "cuda-streams",
    "dynamic-compile",
    "empty-cache",
    "free-blocks",
    "layer-counts",
    "layer-refs",
    "logit-bias",
    "lora-subclass",
    "oink-dispatch",
}
FAULTS = {"0.26.0": _COMMON | {"batched-count"}, "0.35.0": _COMMON}


def verify(env, *options, **variables):
    """The exit status, the facts, and the checks by name."""
    forge = Path(sys.executable).with_name("forge")
    ran = env.run(forge, "verify", "--simulate", "--json", *options, **variables)
    assert ran.stdout, ran.stderr
    report = json.loads(ran.stdout)
    return ran.returncode, report["facts"], {check["name"]: check for check in report["checks"]}


def names(checks, *results):
    return {name for name, check in checks.items() if check["result"] in results}


def simulate_script(env, name, *arguments, **variables):
    """Run a script over the simulator, and give the JSON that it prints after `RESULT`."""
    ran = env.simulate("python", SCRIPTS / name, *arguments, **with_checks(variables))
    assert ran.returncode == 0, ran.stdout[-4000:] + ran.stderr[-4000:]
    return json.loads(ran.stdout.rpartition("RESULT ")[2].splitlines()[0])
