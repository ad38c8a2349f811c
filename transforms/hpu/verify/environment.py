"""What is installed in an interpreter, and whether it fits together."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from forge import Check, ForgeError, Manifest, changed_files

from .installation import Installation
from .interpreter import Interpreter
from .probes._card import ABSENT

FILES_NAMED = 5
MEND = "run `forge install` for this interpreter"


@dataclass(frozen=True)
class Environment:
    interpreter: Interpreter
    python_version: str
    vllm: Installation
    plugin: Installation | None
    torch: Installation
    torch_is_cuda: bool
    habana: Installation | None
    card: Check | None
    """Whether a card could be acquired; none when simulating."""

    @classmethod
    def of(cls, interpreter: Interpreter) -> "Environment":
        python = interpreter.python
        run = interpreter.run("_survey", *interpreter.card_option)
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
            card=None if interpreter.simulate else run.check("card"),
        )

    @property
    def uses_plugin(self) -> bool:
        allowed = os.environ.get("VLLM_PLUGINS", "hpu").split(",")
        return bool(self.plugin and self.plugin.info) and "hpu" in allowed

    @property
    def in_use(self) -> list[Installation]:
        return [self.vllm, self.plugin] if self.plugin and self.uses_plugin else [self.vllm]

    @property
    def why_no_card(self) -> str | None:
        return self.card.detail if self.card and not self.card.ok else None

    @property
    def manifests(self) -> list[Manifest]:
        """Those of the builds that really run."""
        return [it.manifest for it in self.in_use if it.manifest and not it.is_shadowed]

    def statuses(self) -> dict[str, str]:
        """What the build said of each transform."""
        return {t.id: t.status.value for manifest in self.manifests for t in manifest.transforms}

    def facts(self) -> dict[str, str]:
        plugin = _describe(self.plugin) if self.plugin else "not installed"
        if self.plugin and not self.uses_plugin:
            plugin += " (not in use)"
        return {
            "python": f"{self.python_version} at {self.interpreter.python}",
            "vllm": _describe(self.vllm),
            "plugin": plugin,
            "torch": self._describe_torch(),
            "device": self._describe_device(),
        }

    def checks(self) -> Iterator[Check]:
        for installation in self.in_use:
            yield from _check_installation(installation)
        if self.plugin and self.uses_plugin and self.plugin.manifest:
            yield _check_pair(self.vllm, self.plugin)
        if self.torch_is_cuda and self.habana:
            detail = "a CUDA build has replaced Habana's torch: reinstall Habana's"
            yield Check("torch", "warning" if self.interpreter.simulate else "failed", detail)
        if self.card and self.why_no_card:
            detail = f"{self.why_no_card.rstrip('.')}. To check on the CPU instead, add --simulate."
            yield replace(self.card, detail=detail)

    def _describe_device(self) -> str:
        if self.interpreter.simulate:
            return "simulated on the CPU"
        if self.why_no_card:
            return "none" if self.why_no_card.startswith(ABSENT) else "none that can be used"
        return "a Gaudi card"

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
    if not manifest or not installation.info:
        yield Check(f"{name} build", "failed", f"stock, not forged: {MEND}")
        return
    yield Check(f"{name} build", "passed", f"forged by forge {manifest.forge}")
    if changed := changed_files(Path(installation.info)):
        listed = ", ".join(changed[:FILES_NAMED]) + (", ..." if changed[FILES_NAMED:] else "")
        yield Check(f"{name} files", "failed", f"{len(changed)} changed since the build: {listed}")
    else:
        yield Check(f"{name} files", "passed", "unchanged since the build")


def _check_pair(vllm: Installation, plugin: Installation) -> Check:
    assert plugin.manifest
    if vllm.manifest and plugin.manifest.companion_of == vllm.manifest.build:
        return Check("pair", "passed", "both wheels come from one build")
    return Check("pair", "failed", f"the plugin was forged for another vLLM: {MEND}")
