"""What is installed in an interpreter, and whether it fits together."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from forge import Check, ForgeError

from .installation import Installation
from .interpreter import Interpreter

FILES_NAMED = 5


@dataclass(frozen=True)
class Environment:
    interpreter: Interpreter
    python_version: str
    vllm: Installation
    plugin: Installation | None
    torch: Installation
    torch_is_cuda: bool
    habana: Installation | None
    why_no_card: str | None

    @classmethod
    def of(cls, interpreter: Interpreter) -> "Environment":
        python = interpreter.python
        run = interpreter.run("_survey", *([] if interpreter.simulate else ["--find-card"]))
        if not (survey := run.records.get("survey")):
            said = run.log.strip().rpartition("\n")[2] or f"it ended with status {run.status}"
            raise ForgeError(f"{python} did not run as Python 3.10 or newer: {said}")
        found = {
            name: Installation(name, **fields)
            for name, fields in survey["distributions"].items()
            if fields
        }
        for name in ("vllm", "torch"):
            if name not in found or not found[name].imported:
                raise ForgeError(
                    f"{python} cannot import {name}. Install it there, "
                    "or name another interpreter with --python."
                )
        return cls(
            interpreter=interpreter,
            python_version=survey["python"],
            vllm=found["vllm"],
            plugin=found.get("vllm_gaudi"),
            torch=found["torch"],
            torch_is_cuda=survey["cuda_torch"],
            habana=found.get("habana_torch_plugin"),
            why_no_card=survey["why_no_card"],
        )

    @property
    def uses_plugin(self) -> bool:
        allowed = os.environ.get("VLLM_PLUGINS", "hpu").split(",")
        return bool(self.plugin and self.plugin.info) and "hpu" in allowed

    @property
    def in_use(self) -> list[Installation]:
        return [self.vllm, self.plugin] if self.plugin and self.uses_plugin else [self.vllm]

    def statuses(self) -> dict[str, str]:
        """What the build said of each transform, as far as it is the build that runs."""
        manifests = [it.manifest for it in self.in_use if it.manifest and not it.is_shadowed]
        return {t["id"]: t["status"] for manifest in manifests for t in manifest["transforms"]}

    def facts(self) -> dict[str, str]:
        plugin = _describe(self.plugin) if self.plugin else "not installed"
        if self.plugin and not self.uses_plugin:
            plugin += " (not in use)"
        device = "none" if self.why_no_card else "a Gaudi card"
        return {
            "python": f"{self.python_version} at {self.interpreter.python}",
            "vllm": _describe(self.vllm),
            "plugin": plugin,
            "torch": self._describe_torch(),
            "device": "simulated on the CPU" if self.interpreter.simulate else device,
        }

    def checks(self) -> Iterator[Check]:
        for installation in self.in_use:
            yield from _check_installation(installation)
        if self.plugin and self.uses_plugin and self.plugin.manifest:
            yield _check_pair(self.vllm, self.plugin)
        if self.torch_is_cuda and self.habana:
            detail = "a CUDA build has replaced Habana's torch: reinstall Habana's"
            yield Check("torch", "warning" if self.interpreter.simulate else "failed", detail)
        if self.why_no_card:
            way_on = "To check on the CPU instead, add --simulate."
            yield Check("card", "cannot-run", f"No Gaudi card: {self.why_no_card}. {way_on}")

    def _describe_torch(self) -> str:
        if self.torch_is_cuda:
            return f"{self.torch.version}, a CUDA build"
        if self.habana:
            return f"{self.torch.version}, with habana-torch-plugin {self.habana.version}"
        return f"{self.torch.version}, a CPU build, without Habana's library"


def _describe(installation: Installation) -> str:
    version = "not the installed one" if installation.is_shadowed else installation.version
    return f"{version or 'not installed'}, imported from {installation.folder}"


def _check_installation(installation: Installation) -> Iterator[Check]:
    name, manifest = installation.name, installation.manifest
    if installation.is_shadowed:
        detail = (
            f"Python imports {installation.folder}, not the installed {name} "
            f"{installation.version}. Leave that checkout's folder, or take it off PYTHONPATH."
        )
        yield Check(f"{name} import", "warning", detail)
    if not manifest:
        option = "" if name == "vllm" else " --plugin"
        mend = f"install the wheel from `forge build{option}`"
        yield Check(f"{name} build", "failed", f"stock, not forged: {mend}")
        return
    yield Check(f"{name} build", "passed", f"forged by forge {manifest['forge']}")
    if changed := installation.changed_files():
        listed = ", ".join(changed[:FILES_NAMED]) + (", ..." if changed[FILES_NAMED:] else "")
        yield Check(f"{name} files", "failed", f"{len(changed)} changed since the build: {listed}")
    else:
        yield Check(f"{name} files", "passed", "unchanged since the build")


def _check_pair(vllm: Installation, plugin: Installation) -> Check:
    assert plugin.manifest
    if vllm.manifest and plugin.manifest.get("companion_of") == vllm.manifest["build"]:
        return Check("pair", "passed", "both wheels come from one build")
    return Check("pair", "failed", "the plugin was forged for another vLLM: install both wheels")
