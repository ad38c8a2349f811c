"""The newest pair, edited as upstream might: under the plugin's overrides, and under each port."""

from functools import cache

import pytest

from forge import Status
from forge_transforms.hpu import TARGET
from forge_transforms.hpu.rules.releases import DEFAULT, NEWEST
from tests.support.logging_lines import with_log_lines
from tests.support.upstream_edits import END, RUNNER, case, plan_of_all, whole_plan

pytestmark = pytest.mark.plugin

LAYERS = "vllm/model_executor/layers/"
NORMS, FP8 = f"{LAYERS}layernorm.py", f"{LAYERS}quantization/fp8.py"
TENSORS = f"{LAYERS}quantization/compressed_tensors/compressed_tensors.py"
ATTENTION, MODELS = f"{LAYERS}attention/attention.py", "vllm/model_executor/models/"
ROUTER = f"{LAYERS}fused_moe/router/grouped_topk_router.py"
EMBEDDING = "vllm/lora/layers/vocab_parallel_embedding.py"
EXECUTOR, BASE = "vllm/v1/executor/abstract.py", "vllm/v1/worker/worker_base.py"
SCHEDULER = "vllm_gaudi/v1/core/sched/hpu_async_scheduler.py"
KERNELS = "vllm/model_executor/kernels/linear/fp8/"
SHUTDOWN = '        self.collective_rpc("shutdown")\n'
GEMMA = "        weight = self.weight.float() + 1.0\n"
LAST_OPTION = "        moe_sparsity_config: dict[str, Any] | None = None,\n"

# fmt: off
# `stops` is the name under which the build asks for a verdict.
UNDER_OVERRIDES = [
    case("the norm's arithmetic, two calls away", "pair",
         "vllm/ir/ops/layernorm.py", "torch.rsqrt(variance + epsilon)", "torch.rsqrt(variance)",
         stops="HPURMSNorm.forward_oot"),
    case("Gemma's weights have the one in them", "pair",
         NORMS, GEMMA, GEMMA.replace(" + 1.0", ""), stops="HPUGemmaRMSNorm.forward_oot"),
    case("the rotation turns the other way", "pair",
         "vllm/ir/ops/rotary_embedding.py", "x2 * cos + x1 * sin", "x2 * cos - x1 * sin",
         stops="HPULlama3RotaryEmbedding.forward_oot"),
    case("attention scales the query itself", "pair",
         ATTENTION, "        unquantized_query = None\n",
         "        unquantized_query = None\n        query = query * self.scale\n",
         stops="Attention.forward"),
    case("the adapters' rows start one later", "pair",
         EMBEDDING, "x + offsets,", "x + offsets + 1,",
         stops="HPUVocabParallelEmbeddingWithLoRA.forward"),
    case("the inputs take the least scale", "pair",
         FP8, "input_scale = input_scale.max()", "input_scale = input_scale.min()",
         stops="Fp8LinearMethod.process_weights_after_loading"),
    case("an overridden method is renamed", "pair",
         f"{MODELS}qwen3_moe.py", "    def forward(self, hidden_states: torch.Tensor)",
         "    def run(self, hidden_states: torch.Tensor)",
         stops="HpuQwen3MoeSparseMoeBlock.forward"),
    case("a replaced function weighs otherwise", "pair",
         ROUTER, "topk_weights * routed_scaling_factor", "topk_weights / routed_scaling_factor",
         stops="grouped_topk_router.grouped_topk"),
    case("a replaced method takes token types otherwise", "pair",
         f"{MODELS}bert.py", "_encode_token_type_ids(input_ids, token_type_ids)",
         "input_ids = input_ids + token_type_ids", stops="BertForSequenceClassification.forward"),
    case("a scheme that the plugin copies without deriving from it", "pair",
         f"{LAYERS}quantization/compressed_tensors/schemes/compressed_tensors_w8a8_fp8.py",
         "layer.input_scale.max()", "1 / layer.input_scale.max()",
         stops="HPUCompressedTensorsW8A8Fp8.process_weights_after_loading"),
    case("a patched name is no more", "pair",
         "vllm/model_executor/model_loader/weight_utils.py", "def maybe_remap_kv_scale_name",
         "def remap_scale_name", stops="weight_utils.maybe_remap_kv_scale_name"),
    case("the executor makes a new call", "pair",
         EXECUTOR, SHUTDOWN, f'{SHUTDOWN}        self.collective_rpc("drain")\n',
         stops="HPUWorker.drain()"),
    case("a new call has a default that the GPU's worker goes beyond", "pair",
         EXECUTOR, SHUTDOWN, f'{SHUTDOWN}        self.collective_rpc("settle")\n',
         BASE, "    def check_health(", "    def settle(self): ...\n    def check_health(",
         "vllm/v1/worker/gpu_worker.py", "    def check_health(",
         "    def settle(self): self.wait()\n    def check_health(", stops="HPUWorker.settle()"),
    case("the worker is made with a new keyword", "pair",
         "vllm/v1/executor/uniproc_executor.py", "is_driver_worker=True,",
         "is_driver_worker=True, role='main',", stops="HPUWorker.__init__()"),
    case("the backend is made with a new keyword", "pair",
         ATTENTION, "            **extra_impl_args,\n        )\n        self.backend",
         "            chunk=1, **extra_impl_args,\n        )\n        self.backend",
         stops="HPUAttentionImpl.__init__()"),
    case("a constructor's new option is passed on, and must be judged", "port-signatures",
         TENSORS, LAST_OPTION, f"{LAST_OPTION}        shift: int = 0,\n",
         stops="HPUCompressedTensorsConfig.__init__", mended="shift=shift"),
    case("a setting is None under its new name too", "port-settings",
         "vllm/config/cache.py", "resolved_gpu_memory_utilization", "final_memory_share",
         stops="CacheConfig.gpu_memory_utilization"),
    case("a kernel moves again", "port-moves",
         f"{KERNELS}block_base.py", "Fp8BlockLinearKernel", "BlockKernel",
         stops="scaled_mm.BlockScaledMMLinearKernel"),
]
# `stops` is a part of what the port expected.
UNDER_PORTS = [
    case("the embedding's size is renamed", "port-lora-embeddings",
         f"{LAYERS}vocab_parallel_embedding.py", "self.org_vocab_size =", "self.rows =",
         stops="org_vocab_size"),
    case("Intel's scheduler gains a fix", "port-scheduler",
         SCHEDULER, "        return output\n", "        self.trim()\n        return output\n",
         stops="the known schedule"),
    case("stray tokens are told otherwise", "port-stale-tokens",
         SCHEDULER, "num_output_placeholders == 0 and", "num_output_placeholders < 1 and",
         stops="num_output_placeholders == 0"),
    case("Intel's copy of the steps after loading gains one", "port-weights",
         "vllm_gaudi/ops/hpu_weights.py", "    if model_config.quantization",
         "    model.pack()\n    if model_config.quantization", stops="steps after loading"),
    case("Intel's copy of the experts' pass gains a step", "port-experts",
         "vllm_gaudi/ops/hpu_fused_moe.py", "def _patched_default_moe_runner_forward(self,",
         "def _patched_default_moe_runner_forward(self, layer,", stops="the known _patched"),
    case("the dummy run is renamed", "port-health",
         RUNNER, "def _dummy_run(", "def _idle_run(", stops="_dummy_run"),
    case("the layers lie otherwise in the cache", "port-kv-cache",
         "vllm/v1/kv_cache_interface.py", "    layer_stride: int", "    stride: int",
         stops="layer_stride"),
    case("a resumed request's tokens are renamed", "port-requests",
         "vllm/v1/core/sched/output.py", "prefill_token_ids", "known_token_ids",
         stops="prefill_token_ids"),
    case("the output's logprobs are renamed", "port-outputs",
         "vllm/v1/outputs.py", "prompt_logprobs_dict", "prompt_scores",
         stops="prompt_logprobs_dict"),
    case("a processor takes more", "port-sampler",
         "vllm/v1/worker/gpu/sample/logits_processor/interface.py", "ctx: LogitsContext)",
         "ctx: LogitsContext, step=0)", stops="LogitsProcessor.apply"),
    case("the check of a quantization takes more", "port-features",
         "vllm/platforms/interface.py", "verify_quantization(cls, quant: str)",
         "verify_quantization(cls, quant, config)", stops="verify_quantization"),
    case("the experts' blocks are renamed", "port-eight-bits",
         FP8, "moe_block_shape", "block_shape_of_experts", stops="moe_block_shape"),
    case("Intel registers its models elsewhere", "port-llama",
         "vllm_gaudi/models/__init__.py", "def register_model():", "def register_all():",
         stops="register_model"),
    case("Intel adds a module where forge carries its own", "port-deleted-code",
         "vllm_gaudi/_carried.py", END, "", stops="no such module"),
    case("gpt-oss loads by another name", "port-mxfp4",
         f"{MODELS}gpt_oss.py", "def load_weights(", "def read_weights(", stops="load_weights"),
    case("Intel's wrapper of latent attention gains a step", "port-mla",
         "vllm_gaudi/attention/oot_mla.py", "        self.hidden_size = hidden_size\n",
         "        self.hidden_size = 2 * hidden_size\n", stops="Wrapper.__init__"),
    case("Intel's runner chooses its kernels' blocks otherwise", "port-hybrid",
         RUNNER, "= prepare_kernel_block_sizes(", "= choose_sizes(", stops="prepare_kernel_block"),
    case("Intel's attention shapes its keys otherwise", "port-shared-layers",
         "vllm_gaudi/attention/backends/hpu_attn.py", "key.view(-1, self.num_kv_heads,",
         "key.reshape(-1, self.num_kv_heads,", stops="num_kv_heads"),
]
HARMLESS = [
    case("a path for another device", "pair",
         NORMS, GEMMA, f"{GEMMA}        if current_platform.is_rocm():\n            return x\n"),
    case("the kernel for CUDA", "pair",
         f"{LAYERS}rotary_embedding/base.py", "    def forward_cuda(", "    def forward_gpu("),
    case("a local is renamed", "pair", EMBEDDING, "offsets", "shifts"),
    case("a comment and an annotation", "pair",
         ROUTER, "    num_token = ", "    # The rows.\n    num_token: int = "),
    case("a feature that is refused", "pair",
         f"{MODELS}deepseek_v2.py", "def _get_llama_4_scaling", "def _scaling",
         "vllm/v1/core/sched/scheduler.py", "    def _mamba_block_aligned_split(",
         "    def _split_for_mamba("),
    case("a method that the plugin inherits", "pair",
         "vllm/v1/core/sched/scheduler.py", "    def has_requests(",
         "    def peek(self): return 1\n    def has_requests("),
    case("a new call with a default for every device", "pair",
         EXECUTOR, SHUTDOWN, f'{SHUTDOWN}        self.collective_rpc("say_rank")\n',
         BASE, "    def check_health(",
         "    def say_rank(self): return self.rank\n    def check_health("),
    case("the cache's description gains a field", "port-kv-cache",
         "vllm/v1/kv_cache_interface.py", "    layer_stride: int",
         "    layer_stride: int\n    label: str"),
    case("the step gains a field", "port-requests",
         "vllm/v1/core/sched/output.py", "    kv_checksums_to_send:",
         "    trace: str | None = None\n    kv_checksums_to_send:"),
    case("Intel's scheduler renames a local", "port-scheduler", SCHEDULER, "is_affected", "is_hit"),
    case("Intel's embedding renames its offsets", "port-lora-embeddings",
         "vllm_gaudi/ops/hpu_lora.py", "indices_1", "slots"),
]
# fmt: on


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


def statuses(plan):
    return {it.id: (it.status, len(it.left)) for it in plan.outcomes}


@cache
def unedited(version):
    """The statuses, and each file that a transform or the pairing check has read closely."""
    plan = whole_plan(version, lambda tree: {})
    assert plan.is_sound
    plan.pairing.unjudged()
    read = {path for it in plan.outcomes for path in it.drafts} | plan.pairing.pair._whole.keys()
    return statuses(plan), read


@pytest.fixture(scope="module")
def under_overrides():
    return plan_of_all(UNDER_OVERRIDES)


@pytest.fixture(scope="module")
def under_ports():
    return {outcome.id: outcome.drift for outcome in plan_of_all(UNDER_PORTS).outcomes}


@each(UNDER_OVERRIDES)
def test_a_change_under_an_override_stops_the_build(under_overrides, case):
    assert [it.id for it in under_overrides.outcomes if it.status is Status.DRIFTED] == []
    assert case.stops in {it.key for it in under_overrides.mismatches if it.is_fatal}
    assert case.mended.encode() in b"".join(under_overrides.companion.changes.values())


@each(UNDER_PORTS)
def test_a_change_under_a_port_is_its_drift(under_ports, case):
    assert any(case.stops in drift.expected for drift in under_ports[case.id]), under_ports[case.id]


def test_every_port_has_a_harmful_case():
    ports = {it.id for it in TARGET.transforms if it.id.startswith("port-")}
    assert ports - {case.id for case in UNDER_OVERRIDES + UNDER_PORTS} == set()


def test_harmless_edits_build_as_before():
    plan = plan_of_all(HARMLESS)
    assert [(it.key, it.problem) for it in plan.mismatches if it.is_fatal] == []
    assert statuses(plan) == unedited(NEWEST)[0]


@pytest.mark.parametrize(
    "version", [pytest.param(DEFAULT, marks=pytest.mark.every_release), NEWEST]
)
def test_a_log_line_beside_every_statement_stops_no_build(version):
    before, read = unedited(version)

    def logging(tree):
        paths = read & tree.sources.keys()
        return {path: with_log_lines(tree.sources[path].decode()).encode() for path in paths}

    plan = whole_plan(version, logging)
    assert [drift for outcome in plan.outcomes for drift in outcome.drift] == []
    assert [it.key for it in plan.mismatches if it.is_fatal] == []
    assert statuses(plan) == before
