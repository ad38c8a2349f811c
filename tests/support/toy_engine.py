"""An engine in plain NumPy for the judge's tests. It is right, but for what it must ignore."""

import zlib

import numpy as np

from forge_transforms.hpu.verify.serving.traffic import Answer, Completion, Verdict, Wrong
from forge_transforms.hpu.verify.serving.vocabulary import (
    COMMON,
    EOS,
    FLAT,
    SIZE,
    THINK_END,
    THINK_START,
    successor,
    text,
    tokens,
)

ROUNDING = 0.1


class ToyModel:
    """Its logits depend on the last token and the position, and resemble the tiny model's."""

    def __init__(self):
        self.table = np.random.default_rng(0).normal(size=(512, SIZE))
        self.table[:, [EOS, *COMMON]] *= 2.5
        self.table[:, list(FLAT)] = 0

    def logits(self, tokens, adapter):
        rows = self.table[(7 * np.array(tokens) + np.arange(len(tokens)) + (adapter or 0)) % 512]
        for row, token in list(zip(rows, tokens, strict=True))[-24:]:
            row[successor(token) if token in COMMON else COMMON[0]] += 7
        return rows

    def embedding(self, tokens):
        row = self.table[zlib.crc32(repr(tokens).encode()) % 512]
        return row / np.linalg.norm(row)


MODEL = ToyModel()


def run(wave, judge, ignoring=()):
    """As `Trial.run` does, with short prompts."""
    random, verdicts = np.random.default_rng(0), []
    for request in wave.requests:
        del request.prompt[:-4]
        fault, given = None, answer(request, random, ignoring)
        try:
            judge.check(request, given)
        except Wrong as wrong:
            fault = str(wrong)
        verdicts.append(Verdict(request, given, fault))
    return verdicts


def answer(request, random=None, ignoring=()):
    random = random or np.random.default_rng(0)
    asked = {**request.params, "pattern": request.pattern, "choice": request.choice}
    asked |= {"adapter": request.adapter, **request.params.get("extra_args", {})}
    asked = {name: value for name, value in asked.items() if name not in ignoring}
    return Answer({n: _complete(request.prompt, asked, random) for n in range(asked.get("n", 1))})


def _complete(prompt, asked, random):
    done = Completion([], logprobs=[] if "logprobs" in asked else None)
    while not done.finish_reason:
        logits = MODEL.logits(prompt + done.tokens, asked.get("adapter"))[-1]
        logits += random.uniform(-ROUNDING, ROUNDING, SIZE) * (logits != 0)
        token = _choose(_process(logits.copy(), prompt, done.tokens, asked), asked, random)
        done.tokens.append(token)
        done.text = text(done.tokens)
        if "logprobs" in asked:
            done.logprobs.append(
                top(logits - np.log(np.exp(logits).sum()), token, asked["logprobs"])
            )
        if token == EOS and not asked.get("ignore_eos"):
            done.finish_reason = "stop"
        elif token in asked.get("stop_token_ids", ()):
            done.finish_reason, done.stop_reason, done.text = "stop", token, done.text[:-1]
        elif "stop" in asked and done.text.endswith(stop := asked["stop"][0]):
            done.finish_reason, done.stop_reason = "stop", stop
            done.text = done.text.removesuffix("" if asked["include_stop_str_in_output"] else stop)
        elif len(done.tokens) == asked["max_tokens"]:
            done.finish_reason = "length"
    return done


def top(values, token, count):
    entries = {token: (values[token], int((values >= values[token]).sum()))}
    best = np.argsort(-values)[: SIZE if count == -1 else count]
    return entries | {int(other): (values[other], rank + 1) for rank, other in enumerate(best)}


def _process(logits, prompt, output, asked):
    allowed, said, history = asked.get("allowed_token_ids"), text(output), prompt + output
    if pattern := asked.get("pattern"):
        allowed = tokens(pattern[len(said)]) if len(said) < len(pattern) else [EOS]
    if choice := asked.get("choice"):
        allowed = [[*tokens(one), EOS][len(said)] for one in choice if one.startswith(said)]
    if allowed:
        logits[np.setdiff1d(np.arange(SIZE), allowed)] = -np.inf
    for word in asked.get("bad_words", ()):
        if said.endswith(word[:-1]):
            logits[tokens(word[-1])] = -np.inf
    if len(output) < asked.get("min_tokens", 0):
        logits[[EOS, *asked["stop_token_ids"]]] = -np.inf
    for token, bias in asked.get("logit_bias", {}).items():
        logits[token] += bias
    if "echo" in asked:
        logits[history[max(0, len(history) - asked["echo"])]] += 8
    if "rota" in asked:
        logits[asked["rota"][len(output) % 3]] += 8
    for token in set(history):
        logits[token] *= asked.get("repetition_penalty", 1) ** -np.sign(logits[token])
        logits[token] -= asked.get("frequency_penalty", 0) * output.count(token)
        logits[token] -= asked.get("presence_penalty", 0) * (token in output)
    if "thinking_token_budget" in asked and text(THINK_END) not in said:
        thought = text(history).partition(text(THINK_START))[2]
        if len(thought) >= asked["thinking_token_budget"]:
            logits[THINK_END[output[-1:] == [THINK_END[0]]]] = 1e9
    return logits


def _choose(logits, asked, random):
    if asked.get("temperature") == 0:
        return int(logits.argmax())
    order = np.argsort(-logits)[: asked.get("top_k", SIZE)]
    weights = np.exp((logits[order] - logits.max()) / asked.get("temperature", 1))
    weights[weights < asked.get("min_p", 0)] = 0
    weights[np.cumsum(weights) - weights >= asked.get("top_p", 2) * weights.sum()] = 0
    return int(random.choice(order, p=weights / weights.sum()))
