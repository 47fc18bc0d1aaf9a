"""Seeded damage for the readers of files. POSTMOORE_FUZZ=100 tries a hundred times as many."""

import os
import random
import re

from postmoore.core.errors import InputError

_WORDS = [b"", b"0", b"-1", b"1e999", b"nan", b"4294967296", b"9" * 30, b"9" * 5000, b"1,5", b"null", b"[]", b"{}"]
_WORDS += [b"\n", b'"', b"\0", b"\xff\xff\xff\x7f", "²٣é".encode(), b"[" * 200, b"*", b"[[1]]", b"{a: 1}", b"~"]


def damaged(data, chance):
    for _ in range(chance.choice([1, 1, 2, 4])):
        tokens = [
            match.span() for match in re.finditer(rb"[\w.+-]+|[^\n]*\n" if chance.random() < 0.8 else rb".*\n", data)
        ]
        start, end = chance.choice(tokens) if tokens and chance.random() < 0.7 else sorted(_span(data, chance))
        other = chance.choice(tokens or [(0, 0)])
        changes = [
            *[chance.choice(_WORDS)] * 3,
            data[slice(*other)],
            data[start:end] * 2,
            bytes(byte ^ 1 << chance.randrange(8) for byte in data[start:end]),
        ]
        data = data[:start] if chance.random() < 0.05 else data[:start] + chance.choice(changes) + data[end:]
    return data


def _span(data, chance):
    start = chance.randrange(len(data) + 1)
    return start, start + chance.choice([0, 1, 1, 4])


def fuzz(read, path, sample, rounds=150, repair=lambda data: data):
    """`read(path)` must take the sample, and answer each damaged copy with a result or an InputError.

    `repair` mends checksums, so that the damage reaches what lies behind them.
    """
    sample = sample.encode() if isinstance(sample, str) else sample
    path.write_bytes(sample)
    read(path)
    refused = 0
    for seed in range(rounds * int(os.environ.get("POSTMOORE_FUZZ", "1"))):
        path.write_bytes(data := repair(damaged(sample, random.Random(seed))))
        try:
            read(path)
        except InputError:
            refused += 1
        except BaseException as error:  # a panic in Rust is no Exception
            error.add_note(f"seed {seed}: {data[:1500]!r}")
            raise
    assert refused, "the damage never reached the reader"
