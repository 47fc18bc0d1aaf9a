"""The three ways to feed a controller: what each sends, stores, and how fast its words come."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from postmoore.quantum.gate.compile.repeats import Macros, stored
from postmoore.quantum.gate.machine.keys import GateKeys
from postmoore.quantum.gate.machine.timing import Supply
from postmoore.quantum.gate.stream.code import Code, Part
from postmoore.quantum.gate.stream.codec import encode
from postmoore.quantum.gate.stream.isa import GateFormat
from postmoore.quantum.gate.stream.masks import IS_PAIR, IS_SYSTEM

STORED, PER_CONTROLLER = "stored", "per-controller"


@dataclass(frozen=True)
class Feed:
    """For each instruction as it runs, the words on the busiest path, and those that come out of a macro."""

    supply: Supply
    bandwidth: float  # of that path: the link, one controller's link, or the memory
    path_words: NDArray[np.int64]
    macro_words: NDArray[np.int64]
    program_bytes: int  # all that the host sends, macros aside
    macro_bytes: int
    memory_bytes: int


def crossings(code: Code, isa: GateFormat) -> NDArray[np.bool_]:
    """The gates between two controllers."""
    each = np.int64(isa.controller_qubits or 2**32)
    return np.asarray(IS_PAIR[code.op] & (code.target // each != code.control // each))


def feed_for(execution: str, parts: list[Part], code: Code, isa: GateFormat, keys: GateKeys) -> Feed:
    size, each = isa.word.word_bytes, (isa.controller_qubits or 0) if execution == PER_CONTROLLER else 0
    path_words, macro_words, macro_bytes = _words(parts, isa, has_selects=not each)
    bandwidth = keys.memory_bandwidth if execution == STORED else keys.link_bandwidth
    sync_words = 1 if "control" in isa.word.fields else 2
    supply = Supply(
        words=np.where(macro_words > 0, macro_words, path_words).astype(np.uint32),
        seconds=path_words * size / bandwidth + macro_words / keys.macro_rate,
        depth=keys.queue_depth,
        link_qubits=each,
        sync=(sync_words, sync_words * size / bandwidth),
    )
    program_bytes, memory_bytes = int(path_words.sum()) * size, macro_bytes
    if execution == STORED:
        memory_bytes = len(encode(stored(parts, isa), isa).data)
        program_bytes = memory_bytes - macro_bytes
    elif each and len(code):
        is_for_all, syncs = IS_SYSTEM[code.op], crossings(code, isa) * (macro_words == 0) * sync_words
        owner, peer = code.target * ~is_for_all // np.int64(each), code.control * (syncs > 0) // np.int64(each)
        links = int(max(owner.max(), peer.max())) + 1
        totals = np.bincount(owner, path_words * ~is_for_all, links) + np.bincount(peer, syncs, links)
        program_bytes = int(totals.sum() + links * path_words[is_for_all].sum()) * size
        path_words = path_words * (is_for_all | (owner == totals.argmax())) + syncs * (peer == totals.argmax())
    return Feed(supply, bandwidth, path_words, macro_words, program_bytes, macro_bytes, memory_bytes)


def _words(parts: list[Part], isa: GateFormat, has_selects: bool) -> tuple[NDArray[np.int64], NDArray[np.int64], int]:
    """A macro's call is charged to the first instruction of its body."""
    macros, macro_bytes = Macros(isa), 0
    path, expansion = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for part in parts:
        definition, substitute = macros.substitute(part)
        is_macro = substitute is not part.code
        encoded = encode(macros.body_of(part)[0] if is_macro else part.code, isa)
        words = encoded.words.astype(np.int64) - (0 if has_selects else encoded.selects)
        call = np.zeros_like(words)
        if is_macro:
            macro_bytes += len(encode(definition, isa).data)
            call[0] = encode(substitute, isa).words.sum()
        path.append(call if is_macro else words)
        expansion.append(words * is_macro)
    return np.concatenate(path), np.concatenate(expansion), macro_bytes
