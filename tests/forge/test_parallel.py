import os
import subprocess
import sys

import pytest

# In a process of its own: with other threads running, nothing is shared.
SCRIPT = """
import os, time
from forge.parallel import shared_map

parent = os.getpid()

def job(number):
    time.sleep(0.05)
    if os.getpid() != parent:
        {in_helper}
    return number * 2, os.getpid()

doubles, workers = zip(*shared_map(job, range(8)))
print(doubles, len(set(workers)))
"""


@pytest.mark.skipif(os.cpu_count() == 1, reason="needs two cores")
@pytest.mark.parametrize(
    ("in_helper", "workers"), [("pass", 2), ("raise ValueError", 1), ("os.kill(os.getpid(), 9)", 1)]
)
def test_results_are_whole_and_in_order_whatever_the_helper_does(in_helper, workers):
    command = [sys.executable, "-c", SCRIPT.format(in_helper=in_helper)]
    assert subprocess.check_output(command, text=True) == f"{tuple(range(0, 16, 2))} {workers}\n"
