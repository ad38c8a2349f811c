"""Judge each feature, and append the results to a file: `by_feature FILE [--card] [NAME]...`."""

import sys
from collections.abc import Callable
from itertools import groupby
from pathlib import Path

from ..probes._results import write
from ..probes._support import OLDER_TAG, has_older_tag
from .engines import ENGINES
from .features import FEATURES
from .outcome import conclude
from .trial import absent_parameters, trial


def main(results: Path, on_card: bool, wanted: Callable[[str], bool]) -> None:
    chosen = [feature for feature in FEATURES if wanted(feature.name)]
    if has_older_tag():
        for feature in (it for it in chosen if it.needs_newest_tag):
            write(results, feature.name, result="not-needed", detail=OLDER_TAG)
        chosen = [it for it in chosen if not it.needs_newest_tag]
    for engine, features in groupby(chosen, key=lambda feature: feature.engine):
        with trial(ENGINES[engine], on_card) as tried:
            for feature in features:
                if (name := feature.name.rpartition(" ")[2]) in absent_parameters():
                    write(results, feature.name, result="not-needed", detail=f"vLLM has no {name}")
                    continue
                write(results, feature.name)  # it has started
                check = conclude(feature, tried.run, tried.new_judge())
                write(results, feature.name, **check)
                if check["result"] == "wrong":
                    tried.server.stop()  # or the next feature is blamed for what this one left


if __name__ == "__main__":
    names = [argument for argument in sys.argv[2:] if argument != "--card"]
    main(Path(sys.argv[1]), "--card" in sys.argv, lambda name: name in names or not names)
