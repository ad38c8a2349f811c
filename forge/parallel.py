"""Share work with a second process. Parsing holds the GIL, so a thread would not help."""

import os
import pickle
import signal
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
_sharing = threading.Lock()  # a job does not share out its own work: both cores are busy


def shared_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Like `map`. What the helper fails to deliver is done here, so errors arise here too.

    A process pool would need /dev/shm, and its workers outlive a parent that is killed.
    """
    results: dict[int, Result] = {}
    is_alone = threading.active_count() == 1 and not _sharing.locked()
    if 1 < len(items) <= 256 and (os.cpu_count() or 1) > 1 and is_alone:
        with _sharing:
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
    # A signal that raised before the `try` below would make the helper run the parent's clean-up.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    helper = _fork()
    if helper == 0:
        try:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            os.close(receiving)
            with open(sending, "wb") as outbox:
                outbox.write(pickle.dumps(work()))
            os._exit(0)
        finally:
            os._exit(1)
    os.close(sending)
    try:
        with open(receiving, "rb") as pipe:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            results, delivered = work(), pipe.read()
    except BaseException:
        if helper:
            os.kill(helper, signal.SIGKILL)
        raise
    finally:
        os.close(queue)
        succeeded = helper and os.waitpid(helper, 0)[1] == 0
    return results | (pickle.loads(delivered) if succeeded else {})


def _fork() -> int | None:
    try:
        return os.fork()
    except OSError:  # short of memory or of processes
        return None
