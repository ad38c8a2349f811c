"""A real interpreter that has toys in place of torch, vLLM and Habana's library."""

import json
import venv

from forge_transforms.hpu.verify.environment import Environment
from forge_transforms.hpu.verify.interpreter import Interpreter
from forge_transforms.hpu.verify.probing import Probe, run_probes
from tests.support import environments
from tests.support.wheels import record_hash

TOY_VLLM = {
    "vllm/__init__.py": "",
    "vllm/config.py": "",
    "vllm/platforms.py": "class Toy:\n    device_type = 'hpu'\ncurrent_platform = Toy()\n",
    "vllm/plugins.py": """
import os
def load_general_plugins():
    if os.environ.get("BREAK_LOADING"):
        raise ValueError("cannot load")
""",
}
TOY_STEPS = """
import os, vllm
from forge_hpu.verify.probes import CannotRun, NotNeeded, expect
def passes(): expect(not hasattr(vllm, "litter"), "steps share their state")
def litters(): vllm.litter = True
def fails(): expect(False, "the fault is in")
def not_needed(): raise NotNeeded("the function is gone")
def cannot_run(): raise CannotRun("no such tool")
def lacks_a_module(): import absent
def lacks_a_module_of_vllm(): import vllm.absent
def lacks_a_name(): from vllm.config import absent
def imports_broken_code(): import vllm.broken
def crashes(): os._exit(3)
def reads_variable(): expect(os.environ.get("WANTED") == "yes", "unset")
def occupies_the_card(): open("busy", "w").close()
"""
# Like Habana's, it counts a card that is taken, and refuses it only when asked for it.
TOY_HABANA = {
    "habana_frameworks/torch.py": """
import os, types, torch
def init():
    if os.path.exists("busy"):
        raise RuntimeError("synStatus=8 [Device not found] Device acquire failed.")
torch.hpu = types.SimpleNamespace(is_available=lambda: True, init=init)
"""
}


class Toy(environments.Environment):
    @classmethod
    def create(cls, root):
        venv.create(root, symlinks=True)
        toy = cls(root)
        toy.install("torch", {"torch/__init__.py": "", "steps.py": TOY_STEPS})
        return toy

    def install(self, name, files, **manifest):
        info = f"{name}-1.0.dist-info"
        files = {**files, f"{info}/METADATA": f"Name: {name}\nVersion: 1.0\n"}
        if manifest:
            files[f"{info}/forge.json"] = json.dumps(first_manifest(name) | manifest)
        record = [
            f"{path},{record_hash(text.encode())},{len(text)}" for path, text in files.items()
        ]
        files[f"{info}/RECORD"] = "\n".join([*record, f"{info}/RECORD,,"])
        for path, text in files.items():
            (self.site_packages / path).parent.mkdir(parents=True, exist_ok=True)
            (self.site_packages / path).write_text(text)

    def survey(self):
        found = Environment.of(Interpreter(self.python, simulate=True))
        return found.facts(), {check.name: check for check in found.checks()}

    def probe(self, probes, statuses=None, simulate=True, **options):
        interpreter = Interpreter(self.python, simulate)
        facts, checks = run_probes(interpreter, probes, statuses or {}, **options)
        return facts, {check.name: (check.result, check.detail) for check in checks}


def toy_probe(id, *steps, **variables):
    return Probe(id, tuple(f"steps:{step}" for step in steps), tuple(variables.items()))


def first_manifest(name):
    """With the keys that forge 0.1.0 wrote, and no others."""
    return {
        "schema": 1,
        "forge": "0.1.0",
        "target": "hpu",
        "source": {"name": name, "version": "1.0", "digest": "sha256:0"},
        "version": "1.0+gaudi",
        "build": "1",
        "transforms": [first_outcome("cuda-streams")],
        "added": [f"{name}/added.py"],
        "dropped": [f"{name}/native.so"],
        "requirements": [{"old": "torch==2", "new": None, "reason": "it is there"}],
    }


def first_outcome(id, status="applied"):
    return {
        "id": id,
        "status": status,
        "sites": [{"file": "a.py", "line": 1}],
        "left": [{"file": "b.py", "line": 2, "reason": "it has no equivalent"}],
        "evidence": "",
        "runtime": ["streams"],
    }
