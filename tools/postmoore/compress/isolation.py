"""Calls a function in a forked process, since several codecs crash, hang or exit on ordinary data."""

import multiprocessing
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import TypeVar

from postmoore.compress.codecs.contract import Unsupported
from postmoore.core.errors import RunError
from postmoore.core.launch import describe_exit
from postmoore.core.units import format_quantity

T = TypeVar("T")


class Crashed(RunError):
    """The function crashed, hung or raised what was not expected of it."""


def usual_time_limit_s(size: int) -> float:
    return 60 + 5 * size / 1e6


def isolated(
    work: Callable[[], T], time_limit_s: float | None, expected: tuple[type[Exception], ...] = (Unsupported,)
) -> T:
    """Its result, or an expected error, or Crashed. The fork shares arrays without a copy, and keeps its changes."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=_report, args=(sender, work, expected))
    with warnings.catch_warnings():
        # Python warns of any other thread. Those of the readers are idle, and the child does not use them.
        warnings.simplefilter("ignore", DeprecationWarning)
        child.start()
    sender.close()
    try:
        if not receiver.poll(time_limit_s):
            raise Crashed(f"passed its time limit of {format_quantity(time_limit_s or 0, 's')}")
        answer: T | Exception = receiver.recv()
    except EOFError:
        child.join()
        raise Crashed(f"{describe_exit(child.exitcode or 0)} before it gave a result") from None
    finally:
        child.kill()
        child.join()
        receiver.close()
    if isinstance(answer, Exception):
        raise answer
    return answer


def _report(sender: Connection, work: Callable[[], object], expected: tuple[type[Exception], ...]) -> None:
    try:
        sender.send(work())
    except expected as error:
        sender.send(error)
    except Exception as error:
        sender.send(Crashed(f"raised {type(error).__name__}: {error}"))
