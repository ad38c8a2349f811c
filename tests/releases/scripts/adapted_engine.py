"""vLLM's real scheduler over a runner that sees only the adapter's forms: SHIPPED FOLDER.

The runner has no model. It stores each token where its block tables say, reads its context back
from there, and answers with a checksum of all its tokens. So a lost token or block shows.
"""

import importlib
import json
import random
import sys
import zlib
from collections import Counter
from itertools import product
from pathlib import Path

import vllm._forge
from transformers import AutoConfig
from vllm import LLM, SamplingParams
from vllm.platforms import current_platform
from vllm.v1.outputs import EMPTY_MODEL_RUNNER_OUTPUT, AsyncModelRunnerOutput

vllm._forge.__path__.append(sys.argv[1])
adapter = importlib.import_module("vllm._forge.plugin.porting.adapter")
Answer = importlib.import_module("vllm._forge.plugin.step").Answer
Platform = type(current_platform)
simulator = Platform.__module__.removesuffix(".platform")
simulated, attention = (
    importlib.import_module(f"{simulator}.{it}") for it in ("worker", "attention")
)

VOCABULARY, WINDOW, BLOCKS = 256, 24, 24
seen = Counter()


def next_token(tokens):
    return zlib.crc32(bytes(tokens)) % VOCABULARY


class Later(AsyncModelRunnerOutput):
    def __init__(self, answer):
        self.answer = answer

    def get_output(self):
        return self.answer

    def get_kv_connector_output(self):
        return None


class Runner:
    def __init__(self, caches, windows, is_async):
        self.caches, self.windows, self.is_async = caches, windows, is_async
        self.home = {
            name: at for at, it in enumerate(caches.kv_cache_tensors) for name in it.shared_by
        }
        self.memory, self.requests, self.tokens, self.batch = {}, {}, {}, set()

    def execute(self, step):
        for new in step.scheduled_new_reqs:
            new.block_ids = tuple(map(list, new.block_ids))
            self.requests[new.req_id] = new
            self.tokens[new.req_id] = new.prompt_token_ids + new.output_token_ids
            seen["resumed"] += new.req_id in step.resumed_req_ids and bool(new.output_token_ids)
            seen["resumed at once"] += new.req_id in step.resumed_req_ids & self.batch
            seen["cache hits"] += new.num_computed_tokens > 0
        known = step.scheduled_cached_reqs
        for at, id in enumerate(known.req_ids):
            request = self.requests[id]
            request.num_computed_tokens = known.num_computed_tokens[at]
            for table, more in zip(request.block_ids, known.new_block_ids[at] or (), strict=False):
                table += more
            if id not in self.batch and known.num_output_tokens[at]:
                seen["sat out"] += 1
                if self.is_async:  # Intel's runner then has its tokens only on the device
                    self.tokens[id] = list(known.all_token_ids[id])
        self.batch = set(step.num_scheduled_tokens)
        # As in Intel's runner, the ids are not in the order of their results.
        ids = sorted(self.batch)
        counts = step.num_scheduled_tokens
        for id in ids:  # all first, since one may read what another stores in this step
            self.memory.update(self.slots(id, counts[id], with_context=False))
        answer = Answer(ids[::-1], {id: at for at, id in enumerate(ids)})
        answer.sampled_token_ids = [self.sample(id, counts[id]) for id in ids]
        return Later(answer) if self.is_async else answer

    def slots(self, id, count, with_context):
        """Each with what belongs there."""
        request, tokens = self.requests[id], self.tokens[id]
        start, end = request.num_computed_tokens, request.num_computed_tokens + count
        for group, table in zip(self.caches.kv_cache_groups, request.block_ids, strict=True):
            size = group.kv_cache_spec.block_size
            for layer in group.layer_names:
                first = max(start + 1 - (self.windows[layer] or end), 0) if with_context else start
                for at in range(first, end):
                    slot = self.home[layer], table[at // size], at % size
                    yield slot, (layer, bytes(tokens[: at + 1]))

    def sample(self, id, count):
        for slot, content in self.slots(id, count, with_context=True):
            assert self.memory[slot] == content, (id, slot)
        tokens = self.tokens[id]
        if self.requests[id].num_computed_tokens + count < len(tokens):
            return []
        tokens.append(next_token(tokens))
        return tokens[-1:]


class Worker(adapter.Adapted, simulated.Worker):
    def initialize_from_config(self, kv_cache_config):
        windows = {name: layer.sliding_window for name, layer in self._layers()}
        caches = self.adapter.caches(kv_cache_config)
        self.runner = Runner(caches, windows, self.scheduler_config.async_scheduling)

    def execute_model(self, sent):
        self.step = self.adapter.step(sent)
        return None if self.step.total_num_scheduled_tokens else EMPTY_MODEL_RUNNER_OUTPUT

    def sample_tokens(self, grammars):
        return self.adapter.output(self.runner.execute(self.step))


def start(folder, groups, is_async):
    sizes = {"hidden_size": 32, "intermediate_size": 32, "head_dim": 16, "num_hidden_layers": 4}
    AutoConfig.for_model(
        "gemma3_text",
        architectures=["Gemma3ForCausalLM"],
        vocab_size=VOCABULARY,
        num_attention_heads=2,
        num_key_value_heads=2,
        sliding_window=WINDOW,
        layer_types=["sliding_attention", "full_attention"] * 2,
        **sizes,
    ).save_pretrained(folder)

    def configure(config):
        simulated_update(config)
        config.cache_config.enable_prefix_caching = True
        config.scheduler_config.async_scheduling = is_async

    Platform.check_and_update_config = staticmethod(configure)
    return LLM(
        str(folder),
        worker_cls="__main__.Worker",
        load_format="dummy",
        skip_tokenizer_init=True,
        enforce_eager=True,
        async_scheduling=is_async,
        block_size=16,
        disable_hybrid_kv_cache_manager=groups == 1,
        max_model_len=128,
        max_num_seqs=8,
        max_num_batched_tokens=48,
        num_gpu_blocks_override=BLOCKS * groups,
    ).llm_engine


def serve(engine):
    """How many answers are right. The budget changes, so that requests sit out steps."""
    chance, scheduler = random.Random(0), engine.engine_core.engine_core.scheduler
    common, wanted, right = [chance.randrange(VOCABULARY) for _ in range(40)], {}, 0
    for id in map(str, range(24)):
        prompt = common[: chance.randrange(41)] + [int(id)] * chance.randint(1, 20)
        params = SamplingParams(temperature=0, max_tokens=50, ignore_eos=True, detokenize=False)
        engine.add_request(id, {"prompt_token_ids": list(prompt)}, params)
        wanted[id] = tokens = list(prompt)
        for _ in range(params.max_tokens):
            tokens.append(next_token(tokens))
    while engine.has_unfinished_requests():
        scheduler.max_num_scheduled_tokens = chance.choice([2, 48, 48])
        if not scheduler.scheduler_config.async_scheduling and chance.random() < 0.02:
            engine.reset_prefix_cache(reset_running_requests=True)
        for it in (it for it in engine.step() if it.finished):
            right += it.prompt_token_ids + list(it.outputs[0].token_ids) == wanted[it.request_id]
    return right


def main(folder):
    results = {}
    for groups, is_async in product((1, 2), (False, True)):
        seen.clear()
        engine = start(folder / f"{groups}", groups, is_async)
        caches = engine.engine_core.engine_core.model_executor.driver_worker.worker.runner.caches
        page = caches.kv_cache_groups[0].kv_cache_spec.page_size_bytes
        results[f"{groups} {'async' if is_async else 'sync'}"] = {
            "right": serve(engine),
            "groups": len(caches.kv_cache_groups),
            "allocations": [[it.size / page, len(it.shared_by)] for it in caches.kv_cache_tensors],
            "blocks": caches.num_blocks,
            "seen": sorted(+seen),
        }
    return results


if __name__ == "__main__":
    simulated_update = Platform.check_and_update_config
    attention.Backend.get_supported_kernel_block_sizes = staticmethod(lambda *_, **__: [16])
    Platform.support_hybrid_kv_cache = staticmethod(lambda: True)
    print("RESULT", json.dumps(main(Path(sys.argv[2]))))
