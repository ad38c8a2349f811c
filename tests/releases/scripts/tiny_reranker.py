"""The error of a tiny BERT's score for each pair of texts: FOLDER."""

import json
import sys

import torch
import transformers
from tiny_models import make_model, random_tokens
from vllm import LLM, PoolingParams

PAIRS = [(5, 9), (40, 150), (130, 1)]


@torch.no_grad()
def main(folder):
    model = make_model(
        folder, "bert", transformers.AutoModelForSequenceClassification, num_labels=1
    )
    llm = LLM(folder, max_model_len=512, max_num_seqs=4, enforce_eager=True)
    errors = []
    for first, second in PAIRS:
        tokens, types = random_tokens(first + second, first), [0] * first + [1] * second
        pair = {"compressed_token_type_ids": first}
        params = PoolingParams(extra_kwargs=pair)
        [answer] = llm.classify({"prompt_token_ids": tokens}, pooling_params=params)
        true = model(torch.tensor([tokens]), token_type_ids=torch.tensor([types])).logits.item()
        errors.append(round(abs(torch.tensor(answer.outputs.probs[0]).logit().item() - true), 3))
    return errors


if __name__ == "__main__":
    print("RESULT", json.dumps(main(sys.argv[1])))
