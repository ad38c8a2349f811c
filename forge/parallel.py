"""Share work with a second process. Parsing holds the GIL, so a thread would not help."""

import os
import pickle
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def shared_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Like `map`. What the helper fails to deliver is done here, so errors arise here too.

    A process pool would need /dev/shm, and its workers outlive a parent that is killed.
    """
    results: dict[int, Result] = {}
    if 1 < len(items) <= 256 and (os.cpu_count() or 1) > 1 and threading.active_count() == 1:
        results = _with_helper(lambda index: function(items[index]), len(items))
    return [results[at] if at in results else function(item) for at, item in enumerate(items)]


def _with_helper(job: Callable[[int], Result], count: int) -> dict[int, Result]:
    # Each byte in this pipe is a job, for whichever process is free first.
    queue, filling = os.pipe()
    os.write(filling, bytes(range(count)))
    os.close(filling)

    def work() -> dict[int, Result]:
        return {index: job(index) for (index,) in iter(lambda: os.read(queue, 1), b"")}

    receiving, sending = os.pipe()
    if (helper := os.fork()) == 0:
        try:
            os.close(receiving)
            with open(sending, "wb") as outbox:
                outbox.write(pickle.dumps(work()))
            os._exit(0)
        finally:
            os._exit(1)
    os.close(sending)
    try:
        with open(receiving, "rb") as pipe:
            results, delivered = work(), pipe.read()
    finally:
        os.close(queue)
        status = os.waitpid(helper, 0)[1]
    return results | (pickle.loads(delivered) if status == 0 else {})
