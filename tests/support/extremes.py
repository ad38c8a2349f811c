"""Request settings at their extremes, and whether an answer keeps them.

The tokens are those of `verify.serving.vocabulary`: each is one character, and 1 is the end.
"""

import random

END, A, B, C = 1, 20, 36, 52
TEXT = {END: "", A: "a", B: "b", C: "c"}
CHOICES = ["ab", "c"]
LENGTH = 6
STOPS_ONLY_AT_THE_END = "as a later vLLM tells its grammars"  # a key beside the settings
VALUES = {
    "temperature": [0, 1e-50, 1e-4, 2],
    "top_k": [-1, 1, 999, 1000, 2**31, 2**63, 2**64],
    "top_p": [1e-50, 0.25, 1 - 1e-12],
    "min_p": [1e-320, 1],
    "seed": [-(2**63), 0, 2**63 - 1, 2**64],
    "repetition_penalty": [1e-50, 1e-39, 1e39, 1e300],
    "frequency_penalty": [-2, 2],
    "presence_penalty": [-2, 2],
    "logit_bias": [{END: 100}, {A: -100, B: -100}, {999: 100}],
    "allowed_token_ids": [[END], [A], [A, B], [A, B, END], [0, 999]],
    "bad_words": [["a"], ["aa"], ["a", "b", "c"], ["ab", "aa"], [" "]],
    "min_tokens": [1, 3, LENGTH],
    "stop_token_ids": [[A], [A, B], [10**6], [2**64]],
    "ignore_eos": [True],
    "structured_outputs": [{"choice": CHOICES}],
    "logprobs": [0, 20],
}
LIMITS = "allowed_token_ids", "bad_words", "min_tokens", "structured_outputs", "stop_token_ids"


def drawn(seed, count, values=VALUES):
    """Pairs and triples. Half are of the settings that rule tokens out, which clash most."""
    chance = random.Random(seed)
    for _ in range(count):
        pool = chance.choice([[*values], [*LIMITS, "ignore_eos"]])
        names = chance.sample(pool, chance.choice([2, 3]))
        yield {name: chance.choice(values[name]) for name in names}


def words_of(settings):
    ids = {text: id for id, text in TEXT.items()}
    return [[ids[it] for it in word] for word in settings.get("bad_words", ()) if word.strip()]


def stops_of(settings):
    return {END, *settings.get("stop_token_ids", ())}


def by_grammar(settings, before):
    text = "".join(TEXT[it] for it in before)
    going_on = {id for id in (A, B, C) if any(it.startswith(text + TEXT[id]) for it in CHOICES)}
    last = stops_of(settings) if STOPS_ONLY_AT_THE_END in settings else {END}
    return going_on - last | (last if text in CHOICES else set())


def possible(settings, before):
    """The tokens that keep all rules after these."""
    has_grammar = "structured_outputs" in settings
    tokens = by_grammar(settings, before) if has_grammar else set(range(1000))
    tokens &= set(settings.get("allowed_token_ids", tokens))
    tokens -= {
        it[-1] for it in words_of(settings) if [0, *before][len(before) + 2 - len(it) :] == it[:-1]
    }
    if len(before) < settings.get("min_tokens", 0):
        going_on = tokens - stops_of(settings)
        return going_on or (tokens if has_grammar else set())  # a grammar wins
    return tokens


def ends(settings, tokens):
    """Whether the last of them stops the request."""
    last = tokens[-1]
    if "structured_outputs" in settings:
        return last in stops_of(settings)
    return last in settings.get("stop_token_ids", ()) or (
        last == END and "ignore_eos" not in settings
    )


def fault_in(settings, tokens):
    for at, token in enumerate(tokens):
        if token not in possible(settings, tokens[:at]):
            return f"the token {token} at {at} breaks a rule"
        if ends(settings, tokens[: at + 1]) != (at == len(tokens) - 1) and at < LENGTH - 1:
            return f"it stops wrongly at {at}"
    return None if tokens else "it has no token"


def can_get_stuck(settings, before=()):
    """Whether some way through its rules ends with no token left."""
    if len(before) == LENGTH or (before and ends(settings, before)):
        return False
    tokens = possible(settings, [*before])
    return not tokens or any(can_get_stuck(settings, (*before, it)) for it in tokens & {*TEXT})
