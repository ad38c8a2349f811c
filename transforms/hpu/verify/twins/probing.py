"""A real engine on a model's twin, judged by transformers as in `forge verify --like`."""

import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..probes import CannotRun, NotNeeded, expect
from ..probes._support import inspect_models_here
from ..serving.engine import Engine
from ..serving.engines import VARIABLES
from ..serving.traffic import Wrong
from .judging import CannotJudge, judge_traffic
from .like import engine_settings
from .twin import Twin


def expect_right(
    architecture: str, kind: str, settings: Mapping[str, object] = {}, **options: Any
) -> None:
    """`settings` go over transformers' defaults for that kind of model, `options` to the engine."""
    from transformers import CONFIG_MAPPING
    from vllm import ModelRegistry

    from ..serving.host import Host

    if architecture not in ModelRegistry.get_supported_archs() or kind not in CONFIG_MAPPING:
        raise NotNeeded(f"this vLLM, or its transformers, has no {architecture}")
    os.environ.update(VARIABLES)
    inspect_models_here()
    arguments = engine_settings(()) | options
    with tempfile.TemporaryDirectory() as folder:
        real = Path(folder, "real.json")
        real.write_text(
            json.dumps({"architectures": [architecture], "model_type": kind, **settings})
        )
        twin = Twin(str(real), Path(folder), arguments)
        if twin.untried:
            raise CannotRun("; ".join(twin.untried))
        try:
            host = Host(Engine(twin.settings | arguments), Path(folder))
            judge_traffic(twin, host.serve, twin.waves(arguments["max_model_len"]))
        except Wrong as wrong:
            expect(False, f"{architecture}: {wrong}")
        except CannotJudge as why:
            raise CannotRun(str(why)) from why
