"""Judge a model's twin, and append the result to a file: `like FILE [--card] MODEL [OPTION]...`.

The options are those of `vllm serve` for its engine.
"""

import argparse
import sys
import tempfile
import textwrap
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from ..probes._card import why_refused
from ..probes._results import write
from ..probes._support import inspect_models_here
from ..serving.engine import Engine
from ..serving.server import Server
from ..serving.traffic import Died, Refused, Request, Wave, Wrong
from ..serving.trial import prepare
from .differences import misfit
from .judging import CannotJudge, judge_traffic
from .shrinking import LENGTH
from .twin import Twin
from .waves import STEP

NAME = "like"
_DEFAULTS = {"enforce_eager": True, "max_num_batched_tokens": STEP, "max_num_seqs": 4}
_OF_THE_TWIN = {"num_gpu_blocks_override": 48, "tokenizer_mode": "hf"}


def judged(model: str, options: Sequence[str], on_card: bool) -> dict[str, str]:
    """The fields of its check."""
    prepare(on_card)
    inspect_models_here()
    with tempfile.TemporaryDirectory() as folder:
        try:
            settings = engine_settings(options)
            twin = Twin(model, Path(folder), settings)
        except Exception as error:
            said = textwrap.shorten(str(error), 300, placeholder=" ...")
            return _check("cannot-judge", f"no twin could be made: {said}", traceback.format_exc())
        return verdict(twin, Server(Engine(twin.settings | settings), Path(folder), on_card))


def verdict(twin: Twin, server: Server) -> dict[str, str]:
    try:
        seen = judge_traffic(
            twin, server.serve, twin.waves(server.engine.arguments["max_model_len"])
        )
        served = f"{twin.architecture}: {seen}"
        if twin.untried:
            raise CannotJudge(f"{'; '.join(twin.untried)}. Without that, {served}")
    except (Died, Refused) as end:
        return _ended(end)
    except Wrong as wrong:
        if difference := misfit(str(wrong)) or _defined_otherwise(twin, server):
            return _check("cannot-judge", difference)
        return _check("wrong", str(wrong))
    except CannotJudge as why:
        return _check("cannot-judge", str(why))
    finally:
        server.stop()
    return _check("right", served)


def engine_settings(options: Sequence[str]) -> dict[str, Any]:
    """For `EngineArgs`. The twin has a context and a cache of its own size."""
    from vllm import EngineArgs
    from vllm.utils.argparse_utils import FlexibleArgumentParser

    class Parser(FlexibleArgumentParser):  # type: ignore[misc]
        def error(self, message: str) -> NoReturn:
            raise ValueError(f"vLLM's engine does not take these options: {message}")

    settings = dict(_DEFAULTS)
    if options:
        parser: argparse.ArgumentParser = EngineArgs.add_cli_args(Parser())
        parser.set_defaults(**_DEFAULTS)
        plain, given = (vars(parser.parse_args(it)) for it in ([], list(options)))
        settings |= {name: it for name, it in given.items() if it != plain[name]}
    asked = settings.get("max_model_len", LENGTH)
    context = asked if 0 < asked < LENGTH else LENGTH
    return settings | _OF_THE_TWIN | {"max_model_len": context}


def _defined_otherwise(twin: Twin, server: Server) -> str | None:
    """vLLM gives some models a wider window than transformers does, on any device."""
    [answer] = server.serve(Wave([Request([0], {"max_tokens": 1})], asks_window=True))
    if twin.window and answer.window and answer.window != twin.window:
        return "vLLM's model has another size of sliding window than transformers', on any device"
    return None


def _ended(end: Died | Refused) -> dict[str, str]:
    line, trace = end.args
    if no_card := why_refused(trace):
        return _check("cannot-run", no_card, trace)
    if "failed to be inspected" in line:
        return _check("refused", "vLLM's code for it cannot be imported on Gaudi", trace)
    if isinstance(end, Refused) and "support" in line and not misfit(line):
        return _check("refused", line, trace)
    if reason := misfit(line, trace):
        return _check("cannot-judge", reason, trace)
    return _check("wrong", f"the engine died: {line}", trace)


def _check(result: str, detail: str, trace: str = "") -> dict[str, str]:
    return {"result": result, "detail": detail, "trace": trace}


if __name__ == "__main__":
    results, *arguments = sys.argv[1:]
    on_card = arguments[0] == "--card"
    model, *options = arguments[on_card:]
    write(Path(results), NAME, **judged(model, options, on_card))
