"""`counted_traffic.py FILE ARGUMENT...` sends random traffic, and writes who ran which operator."""

import json
import sys

from forge_hpu.simulator.counting import counted
from forge_hpu.verify.serving import at_random
from forge_hpu.verify.serving.host import Host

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
    at_random.main()
