"""A feature without a port is refused at start, by name, with the release that has it."""

import tempfile
from typing import Any

from ....verify.probes import expect
from ....verify.probes._support import only_if_ported


def probe() -> None:
    only_if_ported()
    from vllm.config import KVTransferConfig

    connector = KVTransferConfig(kv_connector="NixlConnector", kv_role="kv_both")
    other = {"quantization_config": {"quant_method": "modelopt", "quant_algo": "FP8"}}
    expect(_refusal() == "", "a plain model is refused")
    refusals = {
        "KV connectors": _refusal(kv_transfer_config=connector),
        "other quantization": _refusal(hf_overrides=other),
    }
    for feature, said in refusals.items():
        expect(feature in said and "newest vLLM" in said, f"of {feature}, it says {said!r}")


def probe_calls() -> None:
    only_if_ported()
    from vllm_gaudi.v1.worker.hpu_worker import HPUWorker

    try:
        object.__new__(HPUWorker).checkpoint_prepare()
    except Exception as error:
        expect("on Gaudi: a checkpoint" in str(error), f"a checkpoint ends in {error!r}")
    else:
        expect(False, "a checkpoint is accepted, though the worker can make none")


def _refusal(**settings: Any) -> str:
    from transformers import MistralConfig
    from vllm import EngineArgs

    with tempfile.TemporaryDirectory() as folder:
        MistralConfig(architectures=["MistralForCausalLM"]).save_pretrained(folder)
        try:
            arguments = {"skip_tokenizer_init": True, "max_model_len": 256, **settings}
            EngineArgs(folder, **arguments).create_engine_config()
        except ValueError as error:
            return str(error)
    return ""
