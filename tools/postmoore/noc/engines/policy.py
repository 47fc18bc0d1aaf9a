"""Switch policies that users write in Python, for the fast engine."""

import operator
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from postmoore.core.errors import InputError, did_you_mean
from postmoore.core.text import read_text
from postmoore.noc.facet import Noc

# In the order of the engine's `Order`.
ORDERS = ("oldest", "nearest-first", "nearest-only")


@dataclass(slots=True)
class SwitchState:
    """What a policy's `choose` gets. Module m feeds gateway (m + shift) % gateways."""

    time_s: float
    shift: int
    gateways: int
    stalled: bool
    """Responses wait, and none could be sent."""
    sent: list[int]
    """The responses that each module has sent in this turn."""
    owed: list[int]
    """The responses that each module has been asked for and has not sent."""
    waiting: list[list[int]]
    """waiting[m][g] responses are at module m for the cores that are nearest to gateway g."""
    room: list[int]
    """How many more responses fit into each gateway's buffer."""
    responses_per_turn: int
    dead_time_s: float


def load_policy(path: Path, noc: Noc) -> tuple[Callable[..., int], int]:
    """The file's `choose` in the form that the engine calls, and its order. Each load starts with fresh globals."""
    names: dict[str, Any] = {"__name__": "policy", "__file__": str(path)}
    source = read_text(path)
    try:
        exec(compile(source, path, "exec", dont_inherit=True), names)
    except (Exception, SystemExit) as error:
        raise _failure(error, path) from error
    choose, order = names.get("choose"), names.get("ORDER", ORDERS[0])
    if not callable(choose):
        raise InputError("defines no policy", file=path, fix="Add `def choose(switch)`, which returns the next shift.")
    if order not in ORDERS:
        raise InputError(f"ORDER '{order}' is not known", file=path, fix=did_you_mean(order, ORDERS))
    count, flits = len(noc.gateway_tiles), noc.flits(noc.header_size + noc.line_size)
    per_turn, dead_time = noc.switch.responses_per_turn, noc.switch.dead_time

    def call(
        time_ps: int,
        shift: int,
        stalled: bool,
        sent: list[int],
        owed: list[int],
        waiting: list[list[int]],
        free: list[int],
    ) -> int:
        room = [free_flits // flits for free_flits in free]
        state = SwitchState(time_ps / 1e12, shift, count, stalled, sent, owed, waiting, room, per_turn, dead_time)
        try:
            answer = choose(state)
        except (Exception, SystemExit) as error:
            raise _failure(error, path) from error
        try:
            return operator.index(answer) % count
        except TypeError:
            fix = "Return a whole number: `switch.shift` to stay."
            raise InputError(f"`choose` returned {answer!r}", file=path, fix=fix) from None

    return call, ORDERS.index(order)


def _failure(error: BaseException, path: Path) -> InputError:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    if isinstance(error, SyntaxError) and not lines:
        return InputError(error.msg, file=path, line=error.lineno)
    return InputError(f"{type(error).__name__}: {error}", file=path, line=lines[-1] if lines else None)
