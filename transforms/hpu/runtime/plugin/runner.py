"""All that forge's behaviours use or override of Intel's runner and worker."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import torch

from ..sampling.shapes import Array
from .caches import Caches, Spec
from .configs import Config, LoadConfig, LoraConfig
from .parts import Bucket, Buckets, Decodes, InputBatch, LoraManager, Model, Profiler, Prompts
from .requests import LoraRequest, RequestState
from .step import Answer, Step

if TYPE_CHECKING:
    from vllm.lora.layers import LoRAMapping
    from vllm.v1.core.sched.output import GrammarOutput
    from vllm.v1.outputs import AsyncModelRunnerOutput

    class Runner(Protocol):
        """`vllm_gaudi.v1.worker.hpu_model_runner.HPUModelRunner`"""

        # Settings
        vllm_config: Config
        device: torch.device
        dtype: torch.dtype
        block_size: int
        attn_block_size: int  # that of the cache, or a part of it
        hidden_size: int
        max_model_len: int
        max_prefill_batch_size: int
        load_config: LoadConfig
        lora_config: LoraConfig | None
        mamba_chunk_size: int  # 0 for a model without Mamba layers
        model_has_chunked_attention: bool
        num_mamba_like_layers: int
        sliding_window: int
        interleaved_sliding_window: bool
        is_causal: bool
        is_pooling_model: bool
        prefill_use_fusedsdpa: bool
        supports_mm_inputs: bool
        use_async_scheduling: bool
        use_contiguous_pa: bool
        use_merged_prefill: bool
        uses_mrope: bool
        _MAMBA_PAD_BLOCK_ID: int
        _PAD_BLOCK_ID: int
        _PAD_SLOT_ID: int

        # Parts
        model: Model
        bucketing_manager: Buckets
        input_batch: InputBatch
        lora_manager: LoraManager
        profiler: Profiler
        get_dp_padding: Callable[[int], int]  # how far the largest of all ranks lies above this

        # State
        requests: Mapping[str, RequestState]
        scheduler_output: Step | None  # from `execute_model` until `sample_tokens`
        invalid_req_indices: list[int]  # under async scheduling, the rows of unfinished prompts
        kv_caches: list[Sequence[torch.Tensor | None]]
        encoder_cache: dict[str, torch.Tensor]
        positions_cpu: torch.Tensor
        input_ids_cpu: torch.Tensor
        input_ids_hpu: torch.Tensor

        def __init__(self, vllm_config: Config, *args: Any, **kwargs: Any) -> None: ...
        def get_kv_cache_spec(self) -> dict[str, Spec]: ...
        def initialize_kv_cache(self, kv_cache_config: Caches) -> None: ...
        def get_kv_caches_4D(
            self, kv_caches: Mapping[str, Sequence[torch.Tensor | None]]
        ) -> Mapping[str, object]: ...
        def load_model(self) -> None: ...
        def _maybe_compile(self, *args: Any, **kwargs: Any) -> None: ...
        def load_lora_model(
            self, model: torch.nn.Module, vllm_config: Config, device: str
        ) -> torch.nn.Module: ...
        def get_model(self) -> Any: ...
        def reset_encoder_cache(self) -> None: ...
        def _dummy_run(self, max_num_batched_tokens: int) -> None: ...

        # A step, in the order of its calls
        def execute_model(
            self, scheduler_output: Step, warmup_mode: bool = False
        ) -> Answer | None: ...
        def _update_states(self, scheduler_output: Step) -> bool: ...
        def sample_tokens(
            self, grammar_output: GrammarOutput | None, /
        ) -> Answer | AsyncModelRunnerOutput | None: ...
        def _ensure_decodes_first(self, scheduler_output: Step) -> None: ...
        def _get_prompts_and_decodes(self, scheduler_output: Step) -> object: ...
        def _prepare_inputs(self, scheduler_output: Step, *args: Any, **kwargs: Any) -> object: ...
        def _can_merge_prefill_contents(self, lhs: Prompts, rhs: Prompts) -> bool: ...
        def _form_prefill_batch(self, contents: Prompts) -> object: ...
        def _get_prompt_bucketing_fn(self) -> Callable[[list[int], list[int]], Bucket]: ...
        def _create_decode_input_data(
            self,
            num_decodes: int,
            num_scheduled_tokens: Sequence[int],
            context_lens: Array,
            block_table_cpu_tensor: torch.Tensor,
            scheduler_output: Step | None = None,
        ) -> Decodes: ...
        def get_habana_paged_attn_buffers(
            self,
            block_tables: list[list[int]],
            slot_mapping: list[list[int]],
            *args: Any,
            **kwargs: Any,
        ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]: ...
        def prepare_mamba_state_idxs(
            self, req_indices: list[int], block_table_offsets: Sequence[int], target_bs: int
        ) -> torch.Tensor: ...
        def set_active_loras(
            self, lora_requests: Iterable[LoraRequest | None], lora_mapping: LoRAMapping
        ) -> None: ...
        def create_lora_mask(
            self, input_tokens: torch.Tensor, lora_ids: list[int], is_prompt: bool
        ) -> tuple[torch.Tensor, torch.Tensor]: ...
        def _execute_model_generic(
            self,
            token_ids: torch.Tensor,
            position_ids: torch.Tensor,
            attn_metadata: object,
            logits_indices: torch.Tensor,
            kv_caches: object,
            lora_logits_mask: torch.Tensor | None,
            lora_mask: torch.Tensor | None,
            *args: Any,
            **kwargs: Any,
        ) -> Any: ...
        def propose_draft_token_ids(
            self, scheduler_output: Step, sampled_token_ids: list[list[int]], *args: Any
        ) -> list[list[int]]: ...

    class Worker(Protocol):
        """`vllm_gaudi.v1.worker.hpu_worker.HPUWorker`"""

        model_runner: Runner

else:

    class Runner:
        """Empty when it runs, so that `super()` in a behaviour reaches Intel's runner."""

    class Worker:
        pass
