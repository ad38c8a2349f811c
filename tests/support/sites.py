"""One site of each kind that a transform rewrites, and how to put stock's code back there."""

from dataclasses import dataclass
from difflib import SequenceMatcher

CONNECTORS = "vllm/distributed/kv_transfer/kv_connector/v1"


@dataclass(frozen=True)
class Site:
    step: str
    """The step of a probe that must notice."""
    file: str
    where: str
    """Stock's text at the site, or just before it. `...` skips ahead."""
    becomes: str | None = None
    """In place of putting stock's code back, replace the last part of `where` with this."""

    def spoil(self, stock: str, forged: str) -> str:
        *_, last = parts = self.where.split("...")
        if self.becomes is not None and last in forged:
            return forged.replace(last, self.becomes, 1)
        position = 0
        for part in parts:
            position = stock.index(part, position) + len(part)
        restored = _put_back(stock, forged, stock.count("\n", 0, position))
        return restored if self.becomes is None else restored.replace(last, self.becomes, 1)


def _put_back(stock: str, forged: str, line: int) -> str:
    """Undo the first change at or after that line of stock, and bring back dropped imports."""
    old, new = stock.splitlines(keepends=True), forged.splitlines(keepends=True)
    changes = [c[1:] for c in SequenceMatcher(None, old, new).get_opcodes() if c[0] != "equal"]
    chosen = next(change for change in changes if change[1] > line or change[0] == line)
    for change in reversed(changes):
        start, end, new_start, new_end = change
        if change != chosen:
            new[new_start:new_start] = [s for s in old[start:end] if s.startswith("from vllm")]
        elif start <= line and end - start == new_end - new_start:
            new[new_start + line - start] = old[line]
        else:
            new[new_start:new_end] = old[start:end]
    return "".join(new)


def _sites(step, file, *places):
    """A place is a `where`, or a `where` and a `becomes`."""
    return [Site(step, file, *([p] if isinstance(p, str) else p)) for p in places]


_HF3FS = "cuda_streams:probe_hf3fs_connector", f"{CONNECTORS}/hf3fs/hf3fs_connector.py"
_MOCK = "cuda_streams:probe_hf3fs_mock_client", f"{CONNECTORS}/hf3fs/utils/hf3fs_mock_client.py"
_CLEAN_UP = "empty_cache:probe_clean_up", "vllm/distributed/parallel_state.py"
_SAMPLER_BUFFERS = "empty_cache:probe_sampler_buffers", "vllm/v1/sample/ops/topk_topp_triton.py"
_COLUMNS = "vllm/lora/layers/column_parallel_linear.py"
_WRAPPERS = "lora_subclass:probe_subclass_gets_parents_wrapper"
_LOADERS = "layer_refs:probe_each_kind_of_loader"
_BUFFERS = "vllm/v1/worker/gpu/buffer_utils.py"
_LOGPROBS, _SAMPLER = "vllm/v1/sample/ops/logprobs.py", "vllm/v1/sample/sampler.py"
_EMBEDDING = "vllm/model_executor/layers/vocab_parallel_embedding.py"
_OINK = "vllm/kernels/oink_ops.py"
_WITHOUT_UPLOAD = """buf = self._uva_bufs[self._curr]
        buf.cpu[: len(x)] = torch.as_tensor(x)
        uva = buf.uva[: len(x)]"""

SITES = {
    "0.26.0": [
        Site("batched_count:probe_eager", _LOGPROBS, "@torch.compile"),
        Site("batched_count:probe_empty_batch", _LOGPROBS, "torch._check("),
        Site("batched_count:probe_compiled", _SAMPLER, "mark_unbacked(token_logprobs"),
        Site("batched_count:probe_chosen_tokens", _SAMPLER, "mark_unbacked(sampled_logprobs"),
        Site("dynamic_compile:probe_eager", _EMBEDDING, "@torch.compile"),
        *_sites(
            *_MOCK,
            "current_stream().wait_event",
            ("torch.cuda.current_stream().wait_event(event)", "pass"),
        ),
        *_sites(
            *_HF3FS,
            "self._load_stream = ",
            "save_stream_event = ",
            "with torch.cuda.stream(self._load_stream)",
            ("self._save_stream.wait_event(main_stream_event)", "pass"),
        ),
        *_sites(
            "cuda_streams:probe_hidden_states",
            f"{CONNECTORS}/example_hidden_states_connector.py",
            "torch.cuda.Stream()",
            "copy_done = ",
            "with torch.cuda.stream(",
            ("copy_stream.wait_event(ready_event)", "pass"),
        ),
        *_sites(
            "cuda_streams:probe_mooncake_store",
            f"{CONNECTORS}/mooncake/store/worker.py",
            "torch.cuda.Event()",
            ("current_event.record()", "pass"),
        ),
        *_sites(*_CLEAN_UP, "torch.accelerator.empty_cache()", "torch._C._host_emptyCache()"),
        Site("empty_cache:probe_memory_profiling", "vllm/utils/mem_utils.py", "yield result"),
        Site(*_SAMPLER_BUFFERS, "torch.accelerator.empty_cache()", "torch.cuda.empty_cache()"),
        Site("free_blocks:probe", "vllm/v1/core/block_pool.py", "prepend_n(blocks_without_hash)"),
        Site("layer_counts:probe", "vllm/config/model.py", "sum(t == block_type for t in layers"),
        Site(_LOADERS, "vllm/model_executor/parameter.py", "make_synced_weight_loader("),
        Site(_LOADERS, "vllm/model_executor/utils.py", "make_synced_weight_loader("),
        *_sites(
            _LOADERS,
            "vllm/model_executor/model_loader/reload/sanitize.py",
            "def sanitize_layer_refs",
            "def restore_layer_refs",
        ),
        *_sites(
            "logit_bias:probe_buffer_pool",
            _BUFFERS,
            "class UvaBuffer:",
            "return buf.uva[:n]",
            ("uva = self.copy_to_uva(x)", _WITHOUT_UPLOAD),
        ),
        Site("logit_bias:probe_staged_tensors", _BUFFERS, "def apply_write("),
        Site(
            "logit_bias:probe_function",
            "vllm/v1/worker/gpu/sample/logit_bias.py",
            "\ndef apply_logit_bias(",
        ),
        *_sites(
            _WRAPPERS,
            _COLUMNS,
            "is maybe_get_oot_by_class(ColumnParallelLinear)",
            "class QKVParallelLinearWithLoRA",
            "class MergedQKVParallelLinearWithLoRA",
        ),
        Site(_WRAPPERS, "vllm/lora/layers/row_parallel_linear.py", "type(source_layer)"),
        Site(_WRAPPERS, "vllm/lora/layers/vocal_parallel_embedding.py", "type(source_layer)"),
        Site("oink_dispatch:probe_viewable_layouts", _OINK, "def _can_view_as_2d"),
        Site("oink_dispatch:probe_variable", _OINK, 'has_oink_op("fused_add_rms_norm")'),
        Site("oink_dispatch:probe_supplied_by_habana", _OINK, "return torch.ops.oink.rmsnorm("),
        Site("oink_dispatch:probe_variable", "vllm/platforms/interface.py", '(["native"])'),
    ],
    "0.36.0": [
        Site(*_MOCK, "current_stream().wait_event"),
        *_sites(*_HF3FS, "self._save_stream = ", "main_stream_event = ", "with self._load_stream"),
        *_sites(
            "cuda_streams:probe_hf3fs_real_client",
            f"{CONNECTORS}/hf3fs/hf3fs_client.py",
            "torch.Stream(device",
            "def _read_shm...with self.stream",
            "def _write_shm...with self.stream",
        ),
        Site(
            "cuda_streams:probe_mooncake_store",
            f"{CONNECTORS}/mooncake_store/worker.py",
            "torch.cuda.Event()",
        ),
        *_sites(
            "cuda_streams:probe_umbp",
            f"{CONNECTORS}/umbp/runtime/embedded.py",
            "event = torch.Event()",
            "event.record(torch.accelerator",
        ),
        Site(*_CLEAN_UP, "torch.accelerator.empty_host_cache()"),
        Site(
            "lora_subclass:probe_wrapper_of_a_model",
            "vllm/models/inkling2/nvidia/lora.py",
            "type(source_layer) is Merged",
        ),
    ],
    "0.19.1": [
        Site("lora_subclass:probe_real_layers", _COLUMNS, "self.is_merged_col_linear = "),
        *_sites(
            _WRAPPERS,
            _COLUMNS,
            "is maybe_get_oot_by_class(MergedColumnParallelLinear)",
            "type(source_layer) is MergedColumnParallelLinear",
            "type(source_layer) is not ",
        ),
        Site(_WRAPPERS, "vllm/lora/layers/replicated_linear.py", "type(source_layer)"),
        Site("lora_subclass:probe_gate", "vllm/lora/layers/gate_linear.py", "type(source_layer)"),
        Site(
            "oink_dispatch:probe_variable",
            "vllm/model_executor/layers/layernorm.py",
            "class RMSNorm(",
        ),
        Site(
            "granite_layer_types:probe",
            "vllm/model_executor/models/granitemoehybrid.py",
            "ALL_DECODER_LAYER_TYPES = ",
        ),
    ],
    "0.17.1": [
        Site("empty_cache:probe_memory_profiling", "vllm/utils/mem_utils.py", "yield result"),
        Site(*_SAMPLER_BUFFERS, "torch.cuda.empty_cache()"),
    ],
}

_RUNNER = "vllm_gaudi/v1/worker/hpu_model_runner.py"
_WORKER, _SHIPPED = "vllm_gaudi/v1/worker/hpu_worker.py", "vllm/_forge/plugin"
_SKIP_GUARDS = "torch.compiler.set_stance(skip_guard_eval_unsafe=True)"
_DECODES = f"{_SHIPPED}/decoding/inputs.py"
_BLOCKING_UPLOAD = "torch.from_numpy(whole).to(device)"
PLUGIN_SITES = [
    Site("plugin_oink:probe_opting_in", "vllm_gaudi/ops/hpu_layernorm.py", "class HPURMSNorm"),
    Site("plugin_oink:probe_opting_in", _WORKER, "class HPUWorker...def __init__"),
    *_sites(
        "plugin_sampler:probe_requests",
        _RUNNER,
        ("self._sample(logits_device, pd_info.decode_req_ids)", "logits_device.argmax(-1).int()"),
    ),
    *_sites(
        "plugin_sampler:probe_requests",
        f"{_SHIPPED}/decoding/answers.py",
        ("logprobs_of(self._calls, places)", "None"),
    ),
    *_sites("plugin_sampler:probe_grammar", _WORKER, ("_tokens(grammar_output)", "_tokens(None)")),
    *_sites(
        "plugin_sampler:probe_drafts",
        _RUNNER,
        ("self._accepted(sampled_token_ids)", "sampled_token_ids.clamp(min=0).tolist()"),
    ),
    *_sites(
        "plugin_prompt_logprobs:probe",
        _RUNNER,
        ("|= self._score_prompts(", "|= {} and self._score_prompts("),
    ),
    Site("plugin_guards:probe", _RUNNER, "self._allow_skipping_guards()", _SKIP_GUARDS),
    Site("plugin_expert_weights:probe", "vllm_gaudi/ops/hpu_fused_moe.py", "topk_weights /="),
    Site("plugin_fp8_bias:probe", "vllm_gaudi/extension/ops.py", "output = apply_fp8_linear_hpu("),
    Site(
        "plugin_inputs:probe_computed_again",
        "vllm_gaudi/v1/worker/hpu_input_batch.py",
        " + 1 < request.num_tokens",
        " == 0",
    ),
    Site("plugin_inputs:probe", _RUNNER, "new_req_data.output_token_ids", "[]"),
    *_sites("plugin_drafts:probe", _RUNNER, (" and not spec_decode_tokens", "")),
    *_sites("plugin_drafts:probe", f"{_SHIPPED}/drafts/rows.py", ("] = drafts", "]")),
    Site("plugin_inputs:probe", _DECODES, "[rows.owners, rows.positions]", "[rows.owners, 0]"),
    *_sites(
        "plugin_drafts:probe",
        _DECODES,
        ("rows.is_real.nonzero()[0]", "np.arange(len(rows.owners))"),
        ("seen(table, None, positions, size)", "seen(table, None, positions % size, size)"),
    ),
    Site("plugin_decode_step:probe", _DECODES, "upload(whole, device)", _BLOCKING_UPLOAD),
]
# These act while the plugin loads, so they can't share its import.
EARLY_PLUGIN_SITES = _sites(
    "plugin_layer_refs:probe",
    "vllm_gaudi/extension/ops.py",
    "def gaudi_weight_wrapper",
    "def synced_weight_loader",
)
