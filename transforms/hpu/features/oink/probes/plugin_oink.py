"""Under the plugin's worker, its RMSNorm reaches the `oink::` operators, but only by opting in."""

from ....verify.probes import expect
from ....verify.probes._oink import BOTH, opt_in, register, run_layer
from ....verify.probes._support import worker_context


def probe_opting_in() -> None:
    opt_in()
    calls = _oink_calls()
    expect(calls == BOTH, f"with VLLM_USE_OINK_OPS=1, the plugin's RMSNorm called oink's {calls}")


def probe_default() -> None:
    opt_in(False)
    expect(not _oink_calls(), "the plugin's RMSNorm called oink, though nobody opted in")


def _oink_calls() -> list[str]:
    from vllm.forward_context import set_forward_context
    from vllm.model_executor.layers.layernorm import RMSNorm
    from vllm_gaudi.v1.worker.hpu_worker import HPUWorker

    calls = register()
    with worker_context() as config:
        config.cache_config.cache_dtype = "bfloat16"  # there is no model to take it from
        HPUWorker(config, local_rank=0, rank=0, distributed_init_method="")
        with set_forward_context(None, config):
            run_layer(RMSNorm)
            run_layer(RMSNorm, width=12)  # ineligible: rows that are not a multiple of 256 bits
    return calls
