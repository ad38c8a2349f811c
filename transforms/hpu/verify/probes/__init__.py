"""Probes: each fails on stock vLLM and passes on the forged one, on a card or simulated.

A transform's probe is the module named like its id, with underscores. Those of `vllm_fixes` lie
here. That of a transform of Intel's plugin lies in `probes/` beside it, and runs only over the
plugin. Modules whose name starts with `_` are helpers: those that several folders use lie here.

- Each top-level function named `probe` or `probe_*` is a step. It takes no arguments and has a
  process to itself, with the HPU platform and vLLM's general plugins loaded, so it need not clean
  up. A module-level `VARIABLES = {"NAME": "value"}`, a literal, is set before anything loads.
- A step passes by returning, and fails by raising: use `expect`, since `-O` drops `assert`. It
  raises `NotNeeded` on evidence that this release lacks the fault, `CannotRun` if it can't tell.
  An `ImportError` fails it, unless the probe itself asked for a package of someone else's.
- Together the steps reach each kind of site that the transform rewrites, by what the site does.
- A probe imports only the standard library, torch, transformers, vllm, vllm_gaudi and, relatively,
  helpers: those in a folder `probes`, and `serving.oracle`. It never imports `vllm._forge`, or it
  would fail on stock for the wrong reason.
- It reaches the plugin's runner through the worker, with `_scripted`, `_tiny` or `_twin`. What
  forge adds to the runner, and what it deletes, differs between the releases of forge that a probe
  must pass.
- Tensors go on the device `"hpu"`.
"""


class NotNeeded(Exception):
    """This release lacks the fault. The message gives the evidence."""


class CannotRun(Exception):
    """Something that the probe needs is missing. The message says what."""


def expect(condition: object, otherwise: str) -> None:
    """Fail the step, with a message that names the fault as a user meets it."""
    if not condition:
        raise AssertionError(otherwise)
