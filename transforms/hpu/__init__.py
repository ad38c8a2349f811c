"""The target `hpu`: vLLM for Intel Gaudi."""

from pathlib import Path

from forge import Companion, Distribution, ForgeError, Target, discover

from .rules.audit import audit
from .rules.callers import COPIES, LOADED_CLASSES, SHARED_CODE
from .rules.features import CORE_FEATURES, FEATURES
from .rules.files import is_native
from .rules.folders import plugin_transforms, runtime_packages
from .rules.guards import on_gaudi
from .rules.messages import MESSAGES
from .rules.releases import DEFAULT, OLDEST, PROVEN
from .rules.requirements import INSTALL, requirement_rules
from .rules.verdicts import BASELINES, KNOWN_MISFITS, VERDICTS
from .verify import verify

__all__ = ["TARGET"]


def _check_label(label: str) -> None:
    if "cpu" in label:
        raise ForgeError(
            f"The label {label!r} holds 'cpu', which makes vLLM pick its CPU platform. "
            "Choose another --local-version."
        )


TARGET = Target(
    name="hpu",
    label="gaudi",
    default_release=DEFAULT,
    distribution=Distribution(
        name="vllm",
        package="vllm",
        oldest=OLDEST,
        transforms=discover(f"{__name__}.vllm_fixes"),
        drops=is_native,
        requirement_rules=requirement_rules,
        requirements_file="requirements/common.txt",
    ),
    companion=Companion(
        name="vllm-gaudi",
        package="vllm_gaudi",
        oldest=OLDEST,
        transforms=plugin_transforms(),
        brings="logit_bias, min_tokens, penalties, drafts and LoRA on Gaudi",
        reached_modules=(
            "vllm_gaudi.distributed.device_communicators.hpu_communicator",
            "vllm_gaudi.lora.punica_wrapper.punica_hpu",
            "vllm_gaudi.v1.attention.backends.hpu_attn",
            "vllm_gaudi.v1.worker.hpu_worker",
        ),
        features=FEATURES | CORE_FEATURES,
        messages=MESSAGES,
        proven=PROVEN,
        loaded_classes=LOADED_CLASSES,
        copies=COPIES,
        shared_code=SHARED_CODE,
        on_its_device=on_gaudi,
        baselines=BASELINES,
        verdicts=VERDICTS,
        known_misfits=KNOWN_MISFITS,
        porting_guide="docs/porting.md",
    ),
    runtime=Path(__file__).parent / "runtime",
    runtime_packages=runtime_packages(),
    check_label=_check_label,
    install=INSTALL,
    audit=audit,
    verify=verify,
)
