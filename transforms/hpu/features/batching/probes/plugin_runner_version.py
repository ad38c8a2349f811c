"""Even where Triton works, the scheduler speaks as to vLLM's first model runner."""

from unittest import mock

from ....verify.probes import NotNeeded, expect
from ....verify.probes._scripted import scripted


def probe() -> None:
    from vllm import envs
    from vllm.config import vllm as config

    if "VLLM_USE_V2_MODEL_RUNNER" not in envs.environment_variables:
        raise NotNeeded("vLLM has no choice of model runners")
    choice = envs.VLLM_USE_V2_MODEL_RUNNER
    with (
        scripted(asynchronous=False) as script,
        mock.patch.object(config, "HAS_TRITON", create=True),
    ):
        is_second = getattr(script.runner.vllm_config, "use_v2_model_runner", choice)
    expect(choice is False and not is_second, "vLLM is free to choose its second model runner")
