"""Which requirements go, which are tightened, and how to install beside Habana's torch."""

import ast
import re
from collections.abc import Sequence

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from forge import InstallRules, RequirementChange, Workspace, extra_of

_TORCH = ("torch", "torchvision", "torchaudio")
_CUDA = re.compile(
    r"""
    (nvidia|cuda|cupy|flashinfer)(-.*)? | .*-cu\d+ | apache-tvm-ffi | b12x | fastsafetensors
    | helion | humming-kernels | instanttensor | nvtx | pynvvideocodec | quack-kernels
    | tilelang | tokenspeed-mla | torchcodec
    """,
    re.VERBOSE,
)
_OTHER_HARDWARE = re.compile(r"zentorch.*|petit-kernel")
_PIXTRAL = "vllm/model_executor/models/pixtral.py"
_WITHOUT_PIXTRAL_ROTARY = "5.17"


def requirement_rules(
    requirements: Sequence[Requirement], workspace: Workspace
) -> list[RequirementChange]:
    cuda_block = _cuda_block([r for r in requirements if not extra_of(r)])
    changes = []
    for requirement in requirements:
        name = canonicalize_name(requirement.name)
        if name in _TORCH:
            changes.append(_removal(requirement, "would replace Habana's torch"))
        elif requirement in cuda_block or _CUDA.fullmatch(name):
            extra = extra_of(requirement)
            changes.append(_removal(requirement, f"{'extra ' if extra else ''}for CUDA only"))
        elif _OTHER_HARDWARE.fullmatch(name):
            changes.append(_removal(requirement, "extra for other hardware"))
        elif name == "transformers" and _imports_pixtral_rotary(workspace):
            changes += _below(requirement, _WITHOUT_PIXTRAL_ROTARY, "PixtralRotaryEmbedding")
    return changes


def _cuda_block(unconditional: list[Requirement]) -> list[Requirement]:
    """vLLM's CUDA list starts at numba and grows, so names alone would leak the next one."""
    names: list[str] = [canonicalize_name(requirement.name) for requirement in unconditional]
    start = names.index("numba") if "numba" in names else len(names)
    return unconditional[start:] if "torch" in names[start:] else []


def _removal(requirement: Requirement, reason: str) -> RequirementChange:
    return RequirementChange(str(requirement), None, reason)


def _imports_pixtral_rotary(workspace: Workspace) -> bool:
    """Later releases choose the name by the transformers version, under an `if`."""
    return any(
        alias.name == "PixtralRotaryEmbedding"
        for path in workspace.paths(_PIXTRAL)
        for statement in workspace.parse(path).tree.body
        if isinstance(statement, ast.ImportFrom)
        and str(statement.module).startswith("transformers")
        for alias in statement.names
    )


def _below(requirement: Requirement, version: str, gone: str) -> list[RequirementChange]:
    caps = [
        s.version.removesuffix(".*") for s in requirement.specifier if s.operator in ("<", "==")
    ]
    if any(Version(cap) <= Version(version) for cap in caps):
        return []
    tightened = Requirement(str(requirement))
    tightened.specifier &= f"<{version}"
    reason = f"{version} has no {gone}, which this vLLM imports"
    return [RequirementChange(str(requirement), str(tightened), reason)]


def _known_needs(requirement: Requirement) -> list[Requirement]:
    """From the metadata of compressed-tensors 0.17.0 and 0.20.1, whose torch floor is high."""
    if canonicalize_name(requirement.name) != "compressed-tensors":
        return []
    if any(
        s.operator == "==" and Version(s.version) < Version("0.16") for s in requirement.specifier
    ):
        return []
    return [*map(Requirement, ["torch>=2.10.0", "loguru", "psutil"])]


INSTALL = InstallRules(
    protected=_TORCH,
    if_absent=(
        "No torch is installed here, so constraints.txt pins none and pip would fetch CUDA's. "
        "Build with Habana's environment active or as --source, or pin its torch in that file."
    ),
    known_needs=_known_needs,
)
