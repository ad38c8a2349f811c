"""`counted_traffic.py FILE ARGUMENT...` sends random traffic, and writes who ran which operator.

With `twins` for its arguments, it serves the twins of `verify --serving` instead.
"""

import json
import os
import sys
from pathlib import Path

from forge_hpu.simulator.counting import counted
from forge_hpu.verify.serving import at_random
from forge_hpu.verify.serving.host import Host
from forge_hpu.verify.twins import by_row

from tests.support.gaudi_operators import entry


def counting(method, path):
    def count(*arguments):
        with counted() as work:
            result = method(*arguments)
        with open(path, "a") as file:  # each engine is a fork
            print(json.dumps([*{(it.caller, *entry(it)) for it in {*work.operators}}]), file=file)
        return result

    return count


if __name__ == "__main__":
    path = sys.argv.pop(1)
    Host.__init__, Host.serve = counting(Host.__init__, path), counting(Host.serve, path)
    if sys.argv[1:] == ["twins"]:
        by_row.main(Path(os.devnull), on_card=False)
    else:
        at_random.main()
