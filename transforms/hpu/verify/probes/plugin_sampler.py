"""The plugin's runner samples a padded subset of its batch as each request asks."""

from types import SimpleNamespace
from typing import Any

import torch

from . import expect
from ._step import arguments_of, one_step
from ._support import worker_context

# Token 0 leads, but so narrowly that random sampling would hardly ever pick it.
_VOCAB_SIZE = 4096
_LEADING = [0.2, 0.1]


def probe_padded_subset() -> None:
    from vllm import SamplingParams

    wanted = {
        "plain": (SamplingParams(temperature=0), 0),
        "logit_bias": (SamplingParams(temperature=0, logit_bias={1000: 100}), 1000),
        "min_tokens": (SamplingParams(temperature=0, min_tokens=3, stop_token_ids=[0]), 1),
        "min_p": (SamplingParams(min_p=0.99), 0),
        "allowed_token_ids": (SamplingParams(temperature=0, allowed_token_ids=[7]), 7),
    }
    names = list(wanted)[::-1]
    logits = torch.zeros(8, _VOCAB_SIZE)
    logits[:, : len(_LEADING)] = torch.tensor(_LEADING)
    with worker_context() as config:
        runner = _runner(config, {name: params for name, (params, _) in wanted.items()})
        output, _ = runner._run_sampling(True, logits.to("hpu"), names, len(logits))
    tokens = output.sampled_token_ids.flatten().tolist()
    wrong = [name for name, token in zip(names, tokens, strict=False) if token != wanted[name][1]]
    expect(not wrong, f"the sampler gave the wrong token for: {', '.join(wrong)}")


def probe_steps() -> None:
    """Two paths through a step of the runner: structured output, and verifying draft tokens."""
    from vllm import SamplingParams

    biased = SamplingParams(temperature=0, logit_bias={1000: 100})
    with worker_context() as config:
        runner = _runner(config, {"decode": biased, "prompt": SamplingParams(temperature=0)})
        logits = torch.zeros(1, _VOCAB_SIZE, device="hpu")
        with one_step(runner, logits, prompts=["prompt"]) as stepping:
            _, _, owners, *_ = arguments_of(stepping, "_run_sampling", grammar=object())
        expect(owners == ["decode", "prompt"], "structured output is sampled for the wrong request")

        logits = torch.zeros(2, _VOCAB_SIZE, device="hpu")
        drafts = SimpleNamespace(num_draft_tokens=[1], bonus_logits_indices=slice(1, 2))
        with one_step(runner, logits, drafts=drafts) as stepping:
            _, _, verifying, _ = arguments_of(stepping, "rejection_sampler")
        expect(verifying[0, 1000].item() == 100, "draft tokens are verified without logit_bias")


def _runner(config: Any, requests: dict[str, Any]) -> Any:
    """A model runner with only what sampling needs: no model is loaded."""
    from vllm.v1.sample.logits_processor import build_logitsprocs
    from vllm.v1.sample.sampler import Sampler
    from vllm_gaudi.v1.worker.hpu_input_batch import CachedRequestState, InputBatch
    from vllm_gaudi.v1.worker.hpu_model_runner import HPUModelRunner

    device = torch.device("hpu")
    runner = object.__new__(HPUModelRunner)
    runner.sampler, runner.requests = Sampler(), {}
    with torch.device("cpu"):
        runner.input_batch = InputBatch(
            max_num_reqs=8,
            max_model_len=128,
            max_num_batched_tokens=128,
            device=device,
            pin_memory=False,
            vocab_size=_VOCAB_SIZE,
            block_sizes=[128],
            kernel_block_sizes=[128],
            logitsprocs=build_logitsprocs(config, device, False, False),
        )
        for name, params in requests.items():
            runner.requests[name] = CachedRequestState(
                req_id=name,
                prompt_token_ids=[5, 6],
                mm_features=[],
                sampling_params=params,
                generator=None,
                block_ids=[[1]],
                num_computed_tokens=0,
                output_token_ids=[],
            )
            runner.input_batch.add_request(runner.requests[name])
    runner.input_batch.refresh_sampling_metadata()
    return runner
