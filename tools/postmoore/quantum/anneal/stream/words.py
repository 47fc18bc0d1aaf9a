"""The annealing stream, which docs/anneal.md specifies: its words, and the header that maps answers back."""

import contextlib
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from dimod.variables import deserialize_variable, serialize_variable
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from postmoore.core.errors import DamagedInput
from postmoore.core.records import check_version
from postmoore.quantum.anneal.chip.embedding import Embedding
from postmoore.quantum.anneal.chip.graph import find
from postmoore.quantum.anneal.stream.isa import FAMILY, Format
from postmoore.quantum.anneal.stream.program import Program
from postmoore.quantum.isa.stream import StreamReader, StreamWriter
from postmoore.quantum.problems.problem import Problem

SCHEMA = 1
_BLOCK_WORDS = 2**16
_NUMBERS = ("h_step", "j_step", "scale", "chain_strength", "offset", "coefficient_error", "objective_error")

Positive = Annotated[float, Field(gt=0)]


class _Header(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    format: Format
    chip: str | None
    source: str
    meaning: str
    vartype: Literal["spin", "binary"]
    maximize: bool
    labels: Annotated[list[Any], Field(min_length=1)]
    embedding: str
    chain_lengths: list[Annotated[int, Field(ge=1, lt=2**31)]]
    chain_qubits: list[Annotated[int, Field(ge=0, lt=2**62)]]
    h_step: Positive
    j_step: Positive
    scale: Positive
    chain_strength: float
    offset: float
    coefficient_error: float
    objective_error: float


@dataclass(frozen=True)
class Decoded:
    program: Program
    problem: Problem  # with the rounded coefficients, in the source's own convention


def encode(problem: Problem, program: Program) -> bytes:
    header = {
        "schema": SCHEMA,
        "format": program.format.model_dump(mode="json", exclude={"description"}),
        "chip": program.chip,
        "source": problem.source,
        "meaning": problem.meaning,
        "vartype": "binary" if problem.is_binary else "spin",
        "maximize": problem.maximize,
        "labels": [label if type(label) in (int, str) else serialize_variable(label) for label in problem.labels],
        "embedding": program.embedding.method,
        "chain_lengths": program.embedding.lengths.tolist(),
        "chain_qubits": program.embedding.qubits.tolist(),
    } | {name: getattr(program, name) for name in _NUMBERS}
    file, word = io.BytesIO(), program.format.word
    writer, data = StreamWriter(file, FAMILY, header), word.pack(program.words())
    for start in range(0, len(data), block := _BLOCK_WORDS * word.word_bytes):
        writer.write(data[start : start + block])
    writer.end()
    return file.getvalue()


def _labels(stored: list[Any], path: Path) -> list[Any]:
    with contextlib.suppress(TypeError, ValueError, RecursionError):
        labels = list(map(deserialize_variable, stored))
        # dimod takes each number for a possible index.
        if len(set(labels)) == len(labels) and all(abs(v) < 2**63 for v in labels if isinstance(v, int | float)):
            return labels
    raise DamagedInput("has a label twice, or one that cannot name a variable", file=path)


def decode(data: bytes, path: Path = Path("the stream")) -> Decoded:
    reader = StreamReader(io.BytesIO(data), FAMILY, path)
    check_version(reader.header.get("schema"), SCHEMA, path)
    try:
        header = _Header.model_validate(reader.header)
    except ValidationError as error:
        detail = error.errors()[0]
        raise DamagedInput(
            f"has a bad header: {'.'.join(map(str, detail['loc']))}: {detail['msg']}", file=path
        ) from error
    embedding = Embedding(
        np.array(header.chain_qubits, np.int64), np.array(header.chain_lengths, np.int64), header.embedding
    )
    qubits, order = np.unique(embedding.qubits, return_index=True)
    if (
        len(header.labels) != len(embedding.lengths)
        or not len(qubits) == len(embedding.qubits) == embedding.lengths.sum()
    ):
        raise DamagedInput("has chains that overlap, or do not match its variables", file=path)
    words = header.format.word.unpack(b"".join(block.data for block in reader))
    first, second = (find(qubits, words[name].astype(np.int64)) for name in ("first", "second"))
    if (stray := (first < 0) | (second < 0)).any():
        raise DamagedInput(f"word {int(stray.argmax()):,} names a qubit that is in no chain", file=path)
    if len(np.unique(np.minimum(first, second) * len(qubits) + np.maximum(first, second))) < len(first):
        raise DamagedInput("sets a qubit or coupler twice", file=path)
    is_bias, biases = first == second, np.zeros(len(qubits), np.int64)
    biases[order[first[is_bias]]] = words["value"][is_bias]
    program = Program(
        format=header.format,
        chip=header.chip,
        embedding=embedding,
        biases=biases,
        heads=order[first[~is_bias]],
        tails=order[second[~is_bias]],
        couplings=words["value"][~is_bias],
        **{name: getattr(header, name) for name in _NUMBERS},
    )
    objective, is_binary = program.logical().times(-1 if header.maximize else 1), header.vartype == "binary"
    labels = _labels(header.labels, path)
    objective = objective.substituted(2, -1) if is_binary else objective
    return Decoded(program, Problem(objective, labels, is_binary, header.meaning, header.source, header.maximize))
