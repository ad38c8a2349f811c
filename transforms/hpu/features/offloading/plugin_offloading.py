"""Intel's runner tells the scheduler of a finished copy only in a step without tokens."""

from ...recipes import (
    PACKAGE,
    RUNNER,
    SHIPPED,
    Delete,
    DeleteModule,
    Everywhere,
    Extend,
    Never,
    Patch,
    Place,
    When,
    recipe,
)
from ...rules.tags import OLDER_TAG, is_current

REGISTER = PACKAGE / "register_ops"
MIXIN = Place(RUNNER.path, "HpuKVConnectorModelRunnerMixin")
SORTING = RUNNER / "_get_prompts_and_decodes"
JOBS = (
    "vllm.distributed.kv_transfer.kv_connector.v1.offloading_connector.OffloadingConnectorMetadata"
)
_COPYING = """
    ce2983acbe56 512a451405ea dde0890a722a c0d7ed4e1c1a 9b7f705b1dd5 ae61f19101e5 a63f65c8a157
    3182ac8d6c92 fa9d4db0ae45 03f23ff9ccd9 90a59d559c1b 3bcd743f6f30 dfb4f2c46192 597ab3b9f5b5
    9af58264199d f0301e58a267 3afbf8325547 13183a30f8be 1add54eb1dd9 2a38aa8ff552 a868138581e3
    76be56fd8fc0 a92eea765f64 2e0f28984359 d2ff3223dfd2 126ef11a8eae 53a19df668d2 0c0cdeeb0072
    78f9704a3d88
"""

TRANSFORM = recipe(
    id="plugin-offloading",
    summary="Offload the KV cache to the host while the engine is busy",
    fault=(
        "A hit on the host ends the engine while another request decodes. A stored answer may "
        "hold another request's keys."
    ),
    why=(
        "The runner reports no finished copies while it has work, and does not save a block "
        "before it is reused."
    ),
    change=(
        "Each step starts and ends as vLLM's connectors expect. One small class copies the blocks, "
        "in place of patches to vLLM's code for GPUs."
    ),
    retire="When the plugin passes `forge verify --serving` without it.",
    not_needed=OLDER_TAG,
    rules=[
        When(
            is_current,
            Extend(RUNNER, "offloading.transfers.Transfers"),
            Extend(RUNNER, "offloading.staging.StagedBlocks"),
            Patch(
                RUNNER / "execute_model",
                """
                - if not has_kv_transfer_group() or $_:
                -     return $nothing
                + return $nothing

                - return self.kv_connector_no_forward($*_)
                """,
            ),
            Everywhere(
                RUNNER / "sample_tokens",
                """
                - self.get_finished_kv_transfers($step)
                + self._finished_transfers($step)

                - KVConnectorOutput(finished_sending=$sent, finished_recving=$received)
                + self._report($sent, $received)

                - if has_kv_transfer_group():
                -     get_kv_transfer_group().clear_connector_metadata()
                """,
            ),
            Delete(MIXIN, {"get_finished_kv_transfers": "34fabf86ba42"}),
            # A request with a hit on the host may have a long prompt left.
            Never(SORTING, f"isinstance($_, {JOBS})"),
            Patch(
                SORTING,
                """
                - $step.kv_connector_metadata.requests
                + getattr($step.kv_connector_metadata, "requests", None)
                """,
            ),
            Patch(
                REGISTER,
                f"""
                  import vllm_gaudi.ops.hpu_attention
                + from {SHIPPED}.offloading import host_cache
                + host_cache.register()
                """,
            ),
            DeleteModule(Place("vllm_gaudi/v1/kv_offload/worker/cpu_hpu.py"), REGISTER, _COPYING),
        )
    ],
)
