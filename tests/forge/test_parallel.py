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


@pytest.mark.skipif(os.cpu_count() == 1, reason="needs two cores")
def test_a_job_starts_no_helper_of_its_own():
    nested = "print(len(set(pid for run in shared_map(many, range(2)) for _, pid in run)))"
    script = f"{SCRIPT}def many(_): return shared_map(job, range(4))\n{nested}"
    command = [sys.executable, "-c", script.format(in_helper="pass")]
    assert subprocess.check_output(command, text=True).splitlines()[-1] == "2"


def test_without_a_second_process_all_is_done_here():
    script = "import os\ndef fork(): raise BlockingIOError\nos.fork = fork" + SCRIPT
    command = [sys.executable, "-c", script.format(in_helper="pass")]
    assert subprocess.check_output(command, text=True) == f"{tuple(range(0, 16, 2))} 1\n"


@pytest.mark.skipif(os.cpu_count() == 1, reason="needs two cores")
def test_an_interrupted_parent_does_not_wait_for_its_helper():
    script = "import signal\nsignal.signal(2, signal.default_int_handler)" + SCRIPT
    command = [sys.executable, "-c", script.format(in_helper="os.kill(parent, 2); time.sleep(60)")]
    result = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert result.stderr.count("KeyboardInterrupt") == 1
