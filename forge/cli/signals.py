"""Signals as exceptions, so that `finally` blocks clean up."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


class Stopped(BaseException):
    """What KeyboardInterrupt is for SIGINT, for the other signals that ask a program to end."""

    def __init__(self, by: signal.Signals) -> None:
        self.by = by


@contextmanager
def raising_on_signals() -> Iterator[None]:
    may_handle = threading.current_thread() is threading.main_thread()
    with ExitStack() as restore:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if may_handle and signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                restore.callback(signal.signal, number, signal.signal(number, _raise))
        yield


def _raise(number: int, frame: object) -> None:
    # A second signal must not break off the clean-up that the first one began.
    handling = sys.exc_info()[1]
    while handling is not None:
        if isinstance(handling, KeyboardInterrupt | Stopped):
            return
        handling = handling.__context__
    raise KeyboardInterrupt if number == signal.SIGINT else Stopped(signal.Signals(number))
