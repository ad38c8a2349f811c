"""How many of EAGLE's drafts are those that transformers' layers give: FOLDER DRAFTS.

The model's tokens are right whatever is drafted, so they cannot show a head that reads wrongly.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path

import torch
import transformers
from forge_hpu.verify.serving.engine import HEAD
from forge_hpu.verify.serving.engines import ENGINES
from forge_hpu.verify.serving.features import FEATURES
from forge_hpu.verify.serving.host import Host
from forge_hpu.verify.serving.judge import Judge
from forge_hpu.verify.serving.models import Model
from safetensors.torch import load_file


def reference(target, folder):
    weights = {name: it.float() for name, it in load_file(folder / "model.safetensors").items()}
    joining = weights.pop("fc.weight")
    sizes = {"num_hidden_layers": 1, "num_key_value_heads": 1}
    head = transformers.MistralModel(transformers.MistralConfig(**target.config.to_dict() | sizes))
    head.norm = head.layers[0].input_layernorm = head.embed_tokens = torch.nn.Identity()
    head.load_state_dict(weights)

    @torch.no_grad()
    def follows(tokens, drafts):
        """For each draft: whether it is the best token after those before it, but for rounding."""
        states = target.model(torch.tensor([tokens[:-1]])).last_hidden_state
        for count, draft in enumerate(drafts):
            read = target.model.embed_tokens(torch.tensor([tokens[1:] + drafts[:count]]))
            last = head(inputs_embeds=torch.cat([read, states], -1) @ joining.T)[0][:, -1:]
            states, logits = torch.cat([states, last], 1), target.lm_head(last).flatten()
            yield bool(logits[draft] > logits.max() - 0.3)

    return follows


def main(folder, count):
    settings = ENGINES["eagle"].settings["speculative_config"] | {"num_speculative_tokens": count}
    engine = replace(ENGINES["eagle"], settings={"speculative_config": settings})
    model = Model("eagle", folder)
    host, follows, seen = Host(engine, folder), reference(model.networks[None], folder / HEAD), []
    watch = host._watch

    def note_drafts(batch):
        for name, drafts in batch.scheduled_spec_decode_tokens.items():
            if -1 not in drafts:
                seen.extend(follows([*host.scheduler.requests[name].all_token_ids], drafts))
        return watch(batch)

    host._watch = note_drafts
    for wave in (it.wave() for it in FEATURES if it.engine == "eagle"):
        for request, answer in zip(wave.requests, host.serve(wave), strict=True):
            Judge(model, engine).check(request, answer)
    return {"drafts": len(seen), "wrong": seen.count(False)}


if __name__ == "__main__":
    print("RESULT", json.dumps(main(Path(sys.argv[1]), int(sys.argv[2]))))
