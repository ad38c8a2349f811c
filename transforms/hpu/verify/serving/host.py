"""Step vLLM's engine through a wave.

It is the engine core that `vllm serve` runs, but in this process. So requests arrive at exact
steps, a wave can be repeated, and the scheduler can be watched and put under pressure.
"""

import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors.torch import load_file
from vllm import EngineArgs, LLMEngine, PoolingParams, SamplingParams, config
from vllm.lora.request import LoRARequest
from vllm.sampling_params import StructuredOutputsParams
from vllm.usage.usage_lib import UsageContext
from vllm.v1.engine import EngineCoreOutputs
from vllm.v1.serial_utils import MsgpackDecoder, MsgpackEncoder

from .engine import ADAPTERS, BLOCK, HEAD, REASONING, Engine, has_slot_processors
from .traffic import Answer, Completion, Logprobs, Request, Wave
from .watching import Watcher

MAX_STEPS = 3000
_REAL_WEIGHTS = {"load_format": "auto"}


class Host:
    def __init__(self, engine: Engine, folder: Path) -> None:
        self.folder, self.embeds = folder, engine.embeds
        arguments = EngineArgs(
            model=str(folder),
            tokenizer=str(folder / "tokenizer"),
            disable_log_stats=True,
            **engine.arguments,
        )
        if (drafts := arguments.speculative_config) and drafts.get("model") == HEAD:
            arguments.speculative_config = drafts | {"model": str(folder / HEAD)}
        if isinstance(arguments.kv_transfer_config, dict):
            arguments.kv_transfer_config = config.KVTransferConfig(**arguments.kv_transfer_config)
        if hasattr(config, "ReasoningConfig") and not engine.embeds:
            arguments.reasoning_config = config.ReasoningConfig(**REASONING)
        if engine.opts_in_to_lora_on_the_head:
            arguments.enable_lora_embedding_modules = True
        if arguments.logits_processors and has_slot_processors():
            arguments.logits_processors = [
                name.replace(".processors:", ".slot_processors:")
                for name in arguments.logits_processors
            ]
        self.llm = LLMEngine.from_engine_args(arguments, UsageContext.OPENAI_API_SERVER)
        client = self.llm.engine_core
        self.scheduler = client.engine_core.scheduler
        schedule, get_output = self.scheduler.schedule, client.get_output
        self.scheduler.schedule = lambda *a, **k: self._watch(schedule(*a, **k))
        # In a server the outputs cross a socket, which not every object survives.
        encoder, decoder = MsgpackEncoder(), MsgpackDecoder(EngineCoreOutputs)
        client.get_output = lambda: decoder.decode(encoder.encode(get_output()))
        self.waves = self.step = 0
        self.taken: list[object] = []
        self.dried: list[object] = []
        self.sleeps = arguments.enable_sleep_mode
        if arguments.load_format == "dummy":  # as a trainer starts an engine
            self.llm.collective_rpc("update_config", args=({"load_config": _REAL_WEIGHTS},))
            self.llm.collective_rpc("reload_weights")

    def serve(self, wave: Wave) -> list[Answer]:
        self.waves += 1
        if wave.weighs_cache:
            self._weigh_cache()
        if self.sleeps:
            self.llm.sleep()
            self.llm.wake_up()
        self.watcher = watcher = Watcher(self.scheduler, len(wave.requests))
        if wave.asks_window:
            watcher.answers[0].window = self.llm.collective_rpc(_window)[0]
        budget = self.scheduler.max_num_scheduled_tokens
        last_arrival = max(request.arrives for request in wave.requests)
        with self._adapters_managed(wave):
            for self.step in itertools.count():
                self._arrive_and_leave(wave)
                self._leave_free(wave)
                if self.step >= last_arrival and not self._busy():
                    break
                if self.step > MAX_STEPS:
                    raise TimeoutError(
                        f"unfinished after {MAX_STEPS} steps: {watcher.unfinished()}"
                    )
                self.scheduler.max_num_scheduled_tokens = wave.budgets.get(self.step, budget)
                for output in self.llm.step():
                    _note(watcher.answer(output.request_id), output)
        self.scheduler.kv_cache_manager.block_pool.free_blocks(self.dried + self.taken)
        self.taken, self.dried = [], []
        self.scheduler.max_num_scheduled_tokens = budget
        return watcher.answers

    def stop(self) -> None:
        self.llm.engine_core.shutdown()

    def _weigh_cache(self) -> None:
        """The plugin adds one block to each layer, for padding."""
        model = self.llm.model_config.hf_config
        blocks = self.scheduler.kv_cache_manager.block_pool.num_gpu_blocks + 1
        width = 2 * model.num_key_value_heads * model.head_dim
        wanted = model.num_hidden_layers * blocks * BLOCK * width
        [held] = self.llm.collective_rpc(_numbers_in_cache)
        if held != wanted:
            raise RuntimeError(f"the KV cache holds {held} numbers where {wanted} are needed")

    def _busy(self) -> bool:
        core = self.llm.engine_core.engine_core
        return bool(
            self.llm.has_unfinished_requests() or self.scheduler.has_requests() or core.batch_queue
        )

    def _arrive_and_leave(self, wave: Wave) -> None:
        for index, request in enumerate(wave.requests):
            name, answer = f"w{self.waves}#{index}", self.watcher.answers[index]
            if request.arrives == self.step:
                try:
                    self._add(name, request)
                except ValueError as error:
                    answer.refusal = str(error)
            if self.step - request.arrives == request.aborted_after:
                answer.aborted = True
                self.llm.abort_request([name])

    def _add(self, name: str, request: Request) -> None:
        prompt: dict[str, Any] = {"prompt_token_ids": list(request.prompt)}
        if request.as_embeddings:
            table = load_file(self.folder / "model.safetensors")["model.embed_tokens.weight"]
            prompt = {"prompt_embeds": table[request.prompt]}
        if request.media:
            prompt = {"prompt": request.media.text, "multi_modal_data": request.media.data}
        params = PoolingParams(task="embed") if self.embeds else _sampling_params(request)
        adapter = self._adapter(request.adapter) if request.adapter else None
        self.llm.add_request(name, prompt, params, lora_request=adapter)
        # A grammar is compiled in a thread, which would decide the step at which it joins.
        for added in self.scheduler.requests.values():
            while (state := added.structured_output_request) and not state.is_grammar_ready:
                time.sleep(0.001)

    def _adapter(self, number: int) -> Any:
        return LoRARequest(f"adapter-{number}", number, str(self.folder / f"adapter-{number}"))

    def _leave_free(self, wave: Wave) -> None:
        """Take blocks from the cache, or give them back, as the wave asks for this step."""
        pool = self.scheduler.kv_cache_manager.block_pool
        if self.step == 0 and wave.free_blocks:
            self.taken = pool.get_new_blocks(pool.get_num_free_blocks() - wave.free_blocks)
        if wave.drought and self.step == wave.drought.start:
            self.dried = pool.get_new_blocks(pool.get_num_free_blocks())
        if self.step == wave.drought.stop:
            pool.free_blocks(self.dried)
            self.dried = []

    @contextmanager
    def _adapters_managed(self, wave: Wave) -> Iterator[None]:
        if not wave.manages_adapters:
            yield
            return
        for number in ADAPTERS:
            self.llm.add_lora(self._adapter(number))
        if (listed := set(self.llm.list_loras())) != set(ADAPTERS):
            raise RuntimeError(f"after add_lora of {ADAPTERS}, list_loras gives {listed}")
        yield
        for number in ADAPTERS:
            self.llm.remove_lora(number)
        if listed := set(self.llm.list_loras()):
            raise RuntimeError(f"after remove_lora of all, list_loras gives {listed}")

    def _watch(self, batch: Any) -> Any:
        self.watcher.see(batch, self.step)
        return batch


def _numbers_in_cache(worker: Any) -> int:
    layers = worker.model_runner.kv_caches
    return sum(part.numel() for layer in layers for part in layer if part is not None)


def _window(worker: Any) -> int | None:
    layers = worker.vllm_config.compilation_config.static_forward_context.values()
    return max((getattr(it, "sliding_window", None) or 0 for it in layers), default=0) or None


def _sampling_params(request: Request) -> Any:
    grammar = None
    if request.pattern:
        grammar = StructuredOutputsParams(regex="".join(f"[{one}]" for one in request.pattern))
    elif request.choice:
        grammar = StructuredOutputsParams(choice=request.choice)
    return SamplingParams(**request.params, structured_outputs=grammar)


def _note(answer: Answer, output: Any) -> None:
    """Each output holds all that its completions have so far."""
    if not isinstance(output.outputs, list):
        answer.embedding = output.outputs.data.float().tolist()
        return
    answer.prompt = output.prompt_token_ids
    if output.prompt_logprobs and not answer.prompt_logprobs:
        answer.prompt_logprobs = [entries and _plain(entries) for entries in output.prompt_logprobs]
    for new in output.outputs:
        known = answer.completions.get(new.index, Completion([])).logprobs or []
        logprobs = new.logprobs and [*known, *map(_plain, new.logprobs[len(known) :])]
        answer.completions[new.index] = Completion(
            list(new.token_ids), new.text, new.finish_reason, new.stop_reason, logprobs
        )


def _plain(entries: Any) -> Logprobs:
    return {token: (entry.logprob, entry.rank) for token, entry in entries.items()}
