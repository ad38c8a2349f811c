"""Send traffic to an engine on a tiny random model, and judge each token against transformers.

Like the probes, this runs in the user's interpreter, which has no forge. It knows nothing of
forge's sampler: what is right follows from transformers' logits and vLLM's order of operations.

- What is sent: `traffic` has the records, and `traits` and `drawing` fill them at random.
- Where it comes from: a feature's `traffic.py` may have `ENGINES`, a dict of `engine.Engine` by
  name, and `FEATURES`, a list of `feature.Feature`, the rows of `forge verify --serving`. `engines`
  and `features` collect them. All these need only the standard library.
- Who answers: `models` makes the model, `host` steps an engine, and `server` gives it a process.
- Who judges: `scores` bounds the logits, and `judge`, `logprobs` and `chance` compare with them.
- `trial` joins the three for two programs: `at_random`, and `by_feature` with `outcome`.
- `oracle` lends the model to a probe.
"""
