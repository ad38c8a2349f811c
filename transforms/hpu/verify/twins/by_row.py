"""Judge the features that need a twin, and append the results to a file: `by_row FILE [--card]`."""

import json
import sys
import tempfile
from pathlib import Path

from ..probes._results import write
from ..probes._support import OLDER_TAG, has_older_tag
from ..serving.features import TWIN_FEATURES
from .like import judged


def main(results: Path, on_card: bool) -> None:
    for feature in TWIN_FEATURES:
        if has_older_tag():
            write(results, feature.name, result="not-needed", detail=OLDER_TAG)
            continue
        write(results, feature.name)  # it has started
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "config.json").write_text(json.dumps(feature.config))
            check = judged(folder, feature.options, on_card)
        # All of these should work.
        result = {"refused": "wrong", "cannot-judge": "cannot-run"}.get(check["result"])
        write(results, feature.name, **check | {"result": result or check["result"]})


if __name__ == "__main__":
    main(Path(sys.argv[1]), "--card" in sys.argv)
