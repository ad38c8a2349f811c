"""One row of `forge verify --serving`, as a probe. Its engine runs in this process."""

import os
import tempfile
from pathlib import Path

from ..probes import expect
from ..probes._support import inspect_models_here, only_on_the_newest_tag
from .engines import ENGINES, VARIABLES
from .features import FEATURES
from .judge import Judge
from .models import Model
from .traffic import Wrong


def expect_served(name: str) -> None:
    only_on_the_newest_tag()
    os.environ.update(VARIABLES)
    inspect_models_here()
    from .host import Host

    [feature] = (it for it in FEATURES if it.name == name)
    engine, wave = ENGINES[feature.engine], feature.wave()
    with tempfile.TemporaryDirectory() as folder:
        judge = Judge(Model(engine.model, Path(folder)), engine)
        answers = Host(engine, Path(folder)).serve(wave)
    try:
        for request, answer in zip(wave.requests, answers, strict=True):
            judge.check(request, answer)
    except Wrong as wrong:
        expect(False, str(wrong))
    has_happened = not feature.event or any(feature.event in it.events for it in answers)
    expect(has_happened, f"the traffic never came to this: {feature.event}")
