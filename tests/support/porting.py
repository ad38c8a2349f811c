"""Two outlines of vLLM, before and after every change that a port is for."""

from forge import Status
from forge.rewrite import engine
from forge.rewrite.context import Main
from forge_transforms.hpu.recipes import EXPERTS
from tests.support.trees import ALL_APPLIED, after, rewritten, texts_of, tidy, workspace


def _class(name, *fields, **methods):
    lines = [f"{field}: int" for field in fields]
    lines += [f"def {method}({parameters}): ..." for method, parameters in methods.items()]
    return f"class {name}:\n" + "".join(f"    {line}\n" for line in lines or ["pass"])


def _tree(modules):
    return {f"vllm/{name.replace('.', '/')}.py": code for name, code in modules.items()}


_UPDATE = "_update_request_with_output"
EARLIER = _tree(
    {
        "config.cache": _class("CacheConfig", "gpu_memory_utilization", "mamba_cache_mode"),
        "envs": "VLLM_USE_V2_MODEL_RUNNER = None\n",
        "model_executor.layers.fused_moe.__init__": _class("FusedMoE")
        + _class("fused_moe_make_expert_params_mapping"),
        "model_executor.models.qwen3_5": _class("Qwen3_5ForCausalLMBase"),
        "utils.collection_utils": "def swap_dict_values(): ...\n",
        "v1.attention.backend": _class("AttentionBackend", get_supported_kernel_block_sizes="cls"),
        "v1.core.sched.async_scheduler": _class("AsyncScheduler", **{_UPDATE: "self, it, ids"}),
        "v1.core.sched.output": _class("NewRequestData", "prefill_token_ids")
        + _class("CachedRequestData", "resumed_req_ids"),
        "v1.kv_cache_interface": _class("FullAttentionSpec") + _class("KVCacheTensor", "shared_by"),
        "v1.outputs": _class("ModelRunnerOutput", "req_ids", "req_id_to_index"),
        "v1.sample.__init__": "",
        "v1.sample.logits_processor.interface": _class("BatchUpdate"),
        "v1.sample.logits_processor.state": _class("LogitsProcessors"),
        "v1.sample.metadata": (
            "# Its own licence\nfrom vllm.v1.sample.logits_processor import LogitsProcessors\n"
        ),
        "v1.sample.sampler": _class("Sampler"),
        "v1.sample.thinking_budget_state": "",
        "v1.spec_decode.metadata": "",
        "v1.spec_decode.ngram_proposer": "",
        "v1.worker.block_table": _class(
            "MultiGroupBlockTable", __init__="self, kernel_block_sizes"
        ),
        "v1.worker.worker_base": _class("WorkerBase"),
    }
)
LATER = _tree(
    {
        "config.cache": _class("CacheConfig", "resolved_gpu_memory_utilization"),
        "distributed.base": _class("Base", __init__="self, group, use_all2all=False"),
        "lora.layers.embedding": (
            "class VocabParallelEmbeddingWithLoRA(Base):\n"
            "    def forward(self, x): return slots * self.base_layer.org_vocab_size\n"
        ),
        "lora.punica_wrapper.punica_base": (
            "import torch\nself._embeddings_indices = torch.empty(tokens, dtype=torch.long)\n"
        ),
        "model_executor.layers.attention_layer_base": _class(
            "AttentionLayerBase", bind_kv_cache="self, cache"
        ),
        "model_executor.layers.fused_moe.__init__": _class("FusedMoEFactory"),
        "model_executor.layers.mla": "",
        "model_executor.models.llama": _class("LlamaForCausalLM"),
        "model_executor.models.registry": (
            '_TRANSFORMERS_SUPPORTED_MODELS = {"LlamaForCausalLM": 1, "Other": 2}\n'
        ),
        "v1.attention.backend": _class(
            "AttentionBackend", get_supported_kernel_block_sizes="cls, kv_cache_spec"
        ),
        "v1.core.sched.async_scheduler": _class("AsyncScheduler", **{_UPDATE: "self, is_stale"}),
        "v1.core.sched.output": _class("NewRequestData", "prefill_token_ids")
        + _class("CachedRequestData"),
        "v1.kv_cache_interface": _class("AttentionSpec") + _class("KVCacheTensor", "layers"),
        "v1.outputs": _class("ModelRunnerOutput", "req_ids"),
        "v1.request": _class("Request"),
        "v1.sample.__init__": "",
        "v1.worker.worker_base": _class(
            "WorkerBase", probe_forward="self", get_kv_cache_layer_configs="self"
        ),
    }
)
# What tells that the plugin was made for the earlier one.
PLUGIN = {
    "vllm_gaudi/__init__.py": "",
    EXPERTS.path: "from vllm.model_executor.layers.fused_moe import FusedMoE\n",
}


def _main(vllm, selected=()):
    earlier = workspace(EARLIER).sources
    return Main(ALL_APPLIED, workspace(vllm), {}, lambda _: earlier, "0.1.2", selected)


def port(transform, files, vllm=LATER, selected=()):
    """The outcome, and the text of each changed file."""
    outcomes, changes = rewritten(workspace(PLUGIN | files), [transform], _main(vllm, selected))
    return outcomes[transform.id], texts_of(changes)


def ported(transform, path, code, vllm=LATER, others=None):
    """One file with the port's edits, even if other files that it needs are missing."""
    outcome = engine.run(transform, workspace(PLUGIN | (others or {}) | {path: code}), _main(vllm))
    assert path in outcome.changed, outcome.drift
    return after(outcome.drafts[path], path)


def assert_example_drifts(transform, old, new, expected):
    example = transform.example
    assert old in example.before
    outcome, _ = port(transform, {example.path: tidy(example.before.replace(old, new))})
    assert outcome.status is Status.DRIFTED
    assert any(expected in drift.expected for drift in outcome.drift), outcome.drift
