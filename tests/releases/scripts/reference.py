"""Print transformers' greedy tokens and the first one's logprob: MODEL PROMPT LENGTH."""

import json
import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

name, prompt, length = sys.argv[1:]
model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
inputs = AutoTokenizer.from_pretrained(name)(prompt, return_tensors="pt")
tokens = model.generate(**inputs, do_sample=False, max_new_tokens=int(length))[0, -int(length) :]
logprob = model(**inputs).logits[0, -1].log_softmax(-1)[tokens[0]]
print(json.dumps([tokens.tolist(), logprob.item()]))
