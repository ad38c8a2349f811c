"""Upstream edits that change nothing that a transform relies on: the build goes on as before."""

import pytest

from tests.support.upstream_edits import *  # noqa: F403

# ruff: noqa: F405
# fmt: off
WAIT = "torch.cuda.current_stream().wait_event(event)"
ROW_TEST = "return type(source_layer) is maybe_get_oot_by_class(RowParallelLinear)"
COUNTING = "t == block_type for t in layers_block_type_value[start:end]"
FIRST_WRITE = "        n = len(self._staged_write_indices)\n"
SORTING = "blocks_with_hash.append(block)"
CASES = [
    case("an annotated local", "logit-bias",
         BUFFERS, FIRST_WRITE, FIRST_WRITE.replace("n =", "n: int =")),
    case("a log line in apply_write", "logit-bias",
         BUFFERS, FIRST_WRITE, FIRST_WRITE + "        logger.debug('%d writes', n)\n"),
    case("no_grad on the count", "batched-count",
         COUNT, "def batched_count", "@torch.no_grad()\ndef batched_count"),
    case("a list for the generator", "layer-counts", MODEL, COUNTING, f"[{COUNTING}]"),
    case("an unrelated hint", "batched-count",
         SAMPLER, END, "def other(t):\n    torch._dynamo.mark_dynamic(t, 0)",
         mended="torch._dynamo.mark_dynamic(t, 0)"),
    case("a test for the function", "empty-cache",
         MEMORY, END, "def f():\n    if getattr(torch.accelerator, 'empty_cache', None):\n"
         "        torch.accelerator.empty_cache()"),

    case("the count's parameters are renamed", "batched-count",
         COUNT, "values", "limits"),
    case("the count gains a check", "batched-count",
         COUNT, "    return (x >=", "    assert x.dim() == 2, 'two dimensions'\n    return (x >="),
    case("the count is exported and logged", "batched-count",
         COUNT, END, "__all__ = ['batched_count_greater_than']\n"
         "logger.debug('%s', batched_count_greater_than.__name__)"),
    case("the stream goes through a variable", "cuda-streams",
         MOCK, WAIT, "stream = torch.cuda.current_stream(); stream.wait_event(event)"),
    case("the wait is skipped without an event", "cuda-streams",
         MOCK, WAIT, f"if event is not None: {WAIT}"),
    case("a connector has an alias for annotations", "cuda-streams",
         CONNECTOR, END, "MaybeEvent = Optional[torch.cuda.Event]"),
    case("an event is timed", "cuda-streams",
         CONNECTOR, "torch.cuda.Event()", "torch.cuda.Event(enable_timing=True)"),
    case("a flag has the same name", "empty-cache",
         MEMORY, END, "def clean(empty_cache: bool = True):\n    if empty_cache:\n"
         "        torch.accelerator.empty_cache()\nclean(empty_cache=False)"),
    case("a cache has a method of the same name", "empty-cache",
         MEMORY, END, "class Memo:\n    def empty_cache(self): ...\n"
         "def reset(memo): memo.empty_cache()"),
    case("hasattr guards the call", "empty-cache",
         MEMORY, END, "def f():\n    if hasattr(torch.accelerator, 'empty_cache'):\n"
         "        torch.accelerator.empty_cache()"),
    *(case(f"the loop logs {shown}", "free-blocks",
           POOL, SORTING, f"logger.debug('%s', {shown})\n                    {SORTING}")
      for shown in ("block", "time.monotonic()", "self.get_num_free_blocks()")),
    case("the lists are renamed", "free-blocks", POOL, "blocks_without_hash", "cold"),
    case("the branches change places", "free-blocks",
         POOL, "is None:\n                    blocks_without_hash.append(block)\n"
         "                else:\n                    blocks_with_hash.append(block)",
         "is not None:\n                    blocks_with_hash.append(block)\n"
         "                else:\n                    blocks_without_hash.append(block)",
         mended="if not sort_blocks or block.block_hash is not None:"),
    case("an empty list is not prepended", "free-blocks",
         POOL, "self.free_block_queue.prepend_n(blocks_without_hash)",
         "if blocks_without_hash:\n"
         "            self.free_block_queue.prepend_n(blocks_without_hash)"),
    case("the freed blocks are counted", "free-blocks",
         POOL, "self.free_block_queue.append_n(blocks_with_hash)",
         "self.free_block_queue.append_n(blocks_with_hash)\n"
         "        self.freed = len(blocks_with_hash) + len(blocks_without_hash)"),
    case("Granite's table gains a kind", "granite-layer-types",
         GRANITE, "ALL_DECODER_LAYER_TYPES = {", "ALL_DECODER_LAYER_TYPES: dict = {'moe': None,",
         version="0.24.0"),
    case("the count is a filter", "layer-counts",
         MODEL, COUNTING, "1 for kind in layers_block_type_value[start:end] if block_type == kind"),
    case("the method gains a parameter", "layer-counts",
         MODEL, 'block_type: LayerBlockType = "attention",',
         'block_type: LayerBlockType = "attention",\n        strict: bool = False,'),
    case("the loader is given by name", "layer-refs",
         "vllm/model_executor/utils.py", "make_synced_weight_loader(value)",
         "make_synced_weight_loader(original_weight_loader=value)"),
    case("sanitize's parameters are renamed", "layer-refs",
         SANITIZE, "tensor.__dict__", "t.__dict__", SANITIZE, "(tensor:", "(t:",
         SANITIZE, "return tensor", "return t"),
    case("the kernel's locals are renamed", "logit-bias", BIAS, "token_idx", "row"),
    case("the asserts get messages", "logit-bias",
         BUFFERS, "assert index >= 0", "assert index >= 0, f'bad row {index}'"),
    case("the launch is logged on request", "logit-bias",
         BIAS, "        apply_logit_bias(\n", "        if logger.isEnabledFor(10):\n"
         "            logger.debug('%s rows', logits.size(0))\n        apply_logit_bias(\n"),
    case("a block size becomes a constant", "logit-bias",
         BUFFERS, "BLOCK_SIZE=1024", "BLOCK_SIZE=_BLOCK", BUFFERS, END, "_BLOCK = 1024"),
    case("the view goes through a variable", "logit-bias",
         BUFFERS, "return buf.uva[:n]", "view = buf.uva[:n]\n        return view"),
    case("the type goes through a variable", "lora-subclass",
         ROW, ROW_TEST, "kind = type(source_layer)\n        return kind is RowParallelLinear",
         mended="kind is RowParallelLinear or forge_lora.is_plugin_subclass(source_layer,"),
    case("a wrapper tests the type of something else", "lora-subclass",
         ROW, END, "def first(weights): return weights[0] if type(weights) is list else weights"),
    case("a wrapper tests for one of several containers", "lora-subclass",
         ROW, END, "def is_many(weights): return type(weights) in (list, tuple)"),
    case("the view test's loop variable is renamed", "oink-dispatch",
         OINK, "for dim in", "for d in", OINK, "dim + 1", "d + 1",
         OINK, "stride(dim)", "stride(d)"),
    case("the operator is called by keyword", "oink-dispatch",
         OINK, "rmsnorm(x_2d, weight, epsilon)", "rmsnorm(x_2d, weight, eps=epsilon)"),
    case("oink gains another operator", "oink-dispatch",
         OINK, END, "@ir.ops.gelu.register_impl('oink', supported=has_oink_op('gelu'))\n"
         "def gelu(x): return torch.ops.oink.gelu(x)"),
    case("the condition on data parallelism returns early", "sequence-parallel-moe",
         PARALLEL, "            and self.data_parallel_size > 1\n        )\n\n    @property\n"
         "    def use_batched", "        )\n\n    @property\n    def use_batched",
         PARALLEL, "def use_sequence_parallel_moe(self) -> bool:\n",
         "def use_sequence_parallel_moe(self) -> bool:\n"
         "        if self.data_parallel_size <= 1:\n            return False\n"),
    case("a wrapper logs", "plugin-layer-refs",
         PLUGIN_OPS, "def synced_weight_loader(weight_loader):\n",
         "def synced_weight_loader(weight_loader):\n    logger().debug('wrapping')\n"),
    case("the registration logs", "plugin-lora",
         WRAPPERS, "    # Add HPU-aware classes", "    logger.info('registering')"),
    case("the worker gains a parameter", "plugin-oink",
         "vllm_gaudi/v1/worker/hpu_worker.py", "is_driver_worker: bool = False,",
         "is_driver_worker: bool = False, quiet: bool = False,"),
    case("a retired patch logs and renames a local", "plugin-retire-patches",
         PATCHES, "    freed_blocks = []", "    logger.debug('freeing')\n    freed_blocks = []",
         PATCHES, "freed_blocks", "freed"),
    case("a new patch of something else", "plugin-retire-patches",
         PATCHES, "        _patch_free_blocks()\n",
         "        _patch_free_blocks()\n        _more()\n",
         PATCHES, END,
         "def _more():\n    import vllm.utils as utils\n    utils.MASK_64_BITS = 1",
         mended="utils.MASK_64_BITS = 1"),
    case("the runner's locals are renamed", "plugin-sampler",
         RUNNER, "sampler_output", "sampled", RUNNER, "grammar_output", "grammars",
         mended="sampled = self._sample(logits_device, logits_requests)"),
    case("Intel orders the structured rows itself", "plugin-sampler",
         RUNNER, "pd_info.prompt_req_ids + pd_info.decode_req_ids,",
         "decode_sampled_requests + prefill_sampled_requests,"),
    case("the sampler gains an option", "pair",
         SAMPLER, "        use_fp64_gumbel: bool = False,\n    ):",
         "        use_fp64_gumbel: bool = False,\n        quiet: bool = False,\n    ):"),
    case("the worker's step gains an option that nobody passes", "pair",
         "vllm/v1/worker/worker_base.py", "self, scheduler_output: SchedulerOutput\n",
         "self, scheduler_output, deadline=None\n"),
]
# fmt: on


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_it_builds_as_before(case):
    assert not case.stops
    assert_right(case)
