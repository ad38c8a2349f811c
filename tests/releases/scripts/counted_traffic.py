"""`counted_traffic.py FILE ARGUMENT...` sends random traffic, and writes who ran which operator."""

import json
import sys

from forge_hpu.simulator.counting import counted
from forge_hpu.verify.serving import at_random
from forge_hpu.verify.serving.host import Host

from tests.support.gaudi_operators import entry

FILE = sys.argv.pop(1)


def counting(method):
    def count(*arguments):
        with counted() as work:
            result = method(*arguments)
        with open(FILE, "a") as file:  # each engine is a fork
            print(json.dumps([*{(it.caller, *entry(it)) for it in {*work.operators}}]), file=file)
        return result

    return count


Host.__init__, Host.serve = counting(Host.__init__), counting(Host.serve)
at_random.main()
