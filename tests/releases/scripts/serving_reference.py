"""Measure the tiny models, and compare the judge's bounds with vLLM's sampler: FOLDER."""

import json
import sys
from pathlib import Path
from random import Random
from types import SimpleNamespace

import numpy as np
import torch
from forge_hpu.verify.serving import drawing, scores, vocabulary
from forge_hpu.verify.serving.engines import ENGINES
from forge_hpu.verify.serving.models import Model
from forge_hpu.verify.serving.processors import Echo, Rota
from transformers import AutoModelForCausalLM
from vllm import SamplingParams
from vllm.v1.sample import logits_processor as processors
from vllm.v1.sample.metadata import SamplingMetadata
from vllm.v1.sample.ops.topk_topp_sampler import apply_top_k_top_p_pytorch
from vllm.v1.sample.sampler import Sampler

random = Random(0)


def rounding(model):
    rounded = AutoModelForCausalLM.from_pretrained(model.folder, dtype=torch.bfloat16)
    tokens = drawing.prompt(random, 380)
    logits = rounded(torch.tensor([tokens])).logits[0].detach().double().numpy()
    return abs(logits - model.logits(tokens, None)).max()


def damage(model):
    """How far each moves some logit of the next 20 positions: the median of some prompts."""
    moved = {}
    for _ in range(9):
        tokens = drawing.prompt(random, 140)
        cases = {
            "first token": ([0, *tokens[1:]], None),
            "order": (tokens[:60][::-1] + tokens[60:], None),
            "stale input": ([*tokens[:125], *tokens[124:-1]], None),
            "adapter": (tokens, 1),
        }
        for name, case in cases.items():
            distance = abs(model.logits(*case) - model.logits(tokens, None))[120:].max()
            moved.setdefault(name, []).append(distance)
    return {name: np.median(distances) for name, distances in moved.items()}


def vllms(logits, request, output):
    """The logits from which vLLM's sampler draws."""
    params = SamplingParams(**request.params)
    params.update_from_generation_config({}, vocabulary.EOS)
    config = SimpleNamespace(scheduler_config=SimpleNamespace(max_num_seqs=1))
    kinds = [*processors.BUILTIN_LOGITS_PROCESSORS, Echo, Rota]
    loaded = processors.LogitsProcessors(kind(config, torch.device("cpu"), False) for kind in kinds)
    for processor in loaded.all:
        added = [(0, params, request.prompt, output)]
        processor.update_state(processors.BatchUpdate(1, [], added, []))
    allowed = params.allowed_token_ids or range(vocabulary.SIZE)
    fields = dict.fromkeys(SamplingMetadata.__dataclass_fields__) | {
        "prompt_token_ids": torch.tensor([request.prompt]),
        "output_token_ids": [output],
        "presence_penalties": torch.tensor([params.presence_penalty]),
        "frequency_penalties": torch.tensor([params.frequency_penalty]),
        "repetition_penalties": torch.tensor([params.repetition_penalty]),
        "allowed_token_ids_mask": torch.tensor(~np.isin(range(vocabulary.SIZE), allowed))[None],
        "bad_words_token_ids": {0: list(map(vocabulary.tokens, params.bad_words))},
        "logitsprocs": loaded,
        "temperature": torch.tensor([float(params.temperature)]),
        "all_greedy": not params.temperature,
        "all_random": bool(params.temperature),
        "top_k": torch.tensor([params.top_k or vocabulary.SIZE]),
        "top_p": torch.tensor([params.top_p]),
        "max_num_logprobs": -1,
    }
    sampler = Sampler("processed_logits")
    # Its own choice between this function and Triton's asks the platform.
    sampler.topk_topp_sampler.forward = lambda logits, _, k, p: (
        logits.argmax(-1),
        apply_top_k_top_p_pytorch(logits, k, p),
    )
    result = sampler(torch.tensor(logits).float()[None], SamplingMetadata(**fields))
    return result.logprobs_tensors.logprobs[0].double().numpy()


def compare(model):
    """Logits that are off by nearly the tolerance must end up within the bounds."""
    noise, rows, outside, widest = np.random.default_rng(0), 0, [], 0
    for _ in range(25):
        for request in drawing.wave(random, ENGINES["sync"], 20).requests:
            request.params.pop("thinking_token_budget", None)
            output = drawing.prompt(random, random.randint(1, 12))
            row = model.logits(request.prompt[-8:] + output, None)[-1]
            for tolerance in (scores.TOLERANCE, 0.001):
                bounds = scores.processed(scores.Bounds.around(row, tolerance), request, output)
                off = noise.choice([-0.9, 0.9], len(row)) * tolerance * (row != 0)
                got = vllms(row + off, request, output)
                pairs = (bounds, got), (bounds.normalised(), got - np.logaddexp.reduce(got))
                if not all(
                    ((it.low <= values) & (values <= it.high)).all() for it, values in pairs
                ):
                    outside.append(repr(request.params))
            sure = np.isfinite(bounds.low)
            widest = max([widest, *(bounds.high[sure] - bounds.low[sure])])
            rows += 1
    return {"rows": rows, "outside": outside, "widest without tolerance": widest}


if __name__ == "__main__":
    models = {kind: Model(kind, Path(sys.argv[1], kind)) for kind in ("dense", "experts")}
    result = {
        "rounding": {kind: rounding(model) for kind, model in models.items()},
        "damage": damage(models["dense"]),
        "sampler": compare(models["dense"]),
    }
    print("RESULT", json.dumps(result))
