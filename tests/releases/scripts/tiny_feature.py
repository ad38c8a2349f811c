"""Rows of `verify --serving` on an engine with further settings: ENGINE SETTINGS."""

import json
import sys
from dataclasses import replace

from forge_hpu.verify.serving.engines import ENGINES
from forge_hpu.verify.serving.features import FEATURES
from forge_hpu.verify.serving.outcome import conclude
from forge_hpu.verify.serving.trial import trial


def main(name, settings):
    engine = replace(ENGINES[name], settings=ENGINES[name].settings | settings)
    with trial(engine, on_card=False) as tried:
        return [conclude(it, tried.run, tried.new_judge()) for it in FEATURES if it.engine == name]


if __name__ == "__main__":
    print("RESULT", json.dumps(main(sys.argv[1], json.loads(sys.argv[2]))))
