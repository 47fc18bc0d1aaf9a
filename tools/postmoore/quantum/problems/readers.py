"""Problem files. They differ in sign, index base and whether off-diagonal entries count twice."""

import json
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from postmoore.core.errors import InputError
from postmoore.core.ledger import Ledger
from postmoore.core.tables.cells import DecimalMark
from postmoore.core.tables.delimited import read_delimited
from postmoore.core.text import read_text
from postmoore.quantum.problems.problem import Indices, Problem, Quadratic, domain, from_dimod, max_cut
from postmoore.quantum.problems.triples import FIRST_HEADINGS, Triples, content, read_triples, whole_number

MAX_VARIABLES = 5_000_000  # a header that claims more would fill the memory before a line is read
_ASK = "Say which with --input-format (in a study: `input_format:`)."
_VARTYPE = re.compile(r"\s*#.*?vartype\s*[:=]\s*(\w*)", re.IGNORECASE)
# Files of the Quantum Optimization Benchmark Library state their constant term so.
_OFFSET = re.compile(r"\s*#\s*ObjectiveOffset\b[\s:=]*([^\s;]*)", re.IGNORECASE)
_LIKE_AN_ENTRY = re.compile(r"\s*(?:#+|[cC])\s*\d+[\s,;]+\d+(?:[\s,;]+[-+.]?\d\S*)?\s*$")
_ABOUT_THE_OBJECTIVE = re.compile(r"offset|constant|scale|maximi[sz]", re.IGNORECASE)
# Each format's own keys. bqpjson's last five describe the problem, and are no part of it.
_KEYS = {
    "bqpjson": "variable_ids variable_domain scale offset linear_terms quadratic_terms "
    "version id metadata description solutions",
    "dimod": "type version use_bytes index_type bias_type num_variables num_interactions variable_labels variable_type "
    "offset info linear_biases quadratic_biases quadratic_head quadratic_tail",
}
# What libraries raise for a file of the wrong shape.
_MALFORMED = (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError, RuntimeError)


def read_problem(
    path: Path,
    input_format: str | None = None,
    maximize: bool | None = None,
    vartype: str | None = None,
    decimal: DecimalMark | None = None,
) -> Problem:
    try:
        with np.errstate(all="ignore"):  # a sum that is not finite is refused in words
            problem = _read(path, input_format, vartype, decimal)
    except InputError as error:
        if error.file:
            raise
        raise InputError(error.cause, file=path, fix=error.fix) from error
    if vartype and problem.is_binary != (vartype == "binary"):
        raise InputError(f"has {domain(problem.is_binary)}, and --vartype says {vartype}", file=path)
    return problem if maximize is None else replace(problem, maximize=maximize)


def _read(path: Path, name: str | None, vartype: str | None, decimal: DecimalMark | None) -> Problem:
    if name in (None, "dimod") and path.is_file():
        with path.open("rb") as file:
            if file.read(8) == b"DIMODBQM":
                return _dimod_binary(path)
    text = read_text(path)
    is_json = name is None and (path.suffix.lower() == ".json" or re.match(r"\s*\{", text))
    if is_json or name in ("dimod", "bqpjson"):
        return _from_json(json_in(text, path), name, path)
    lines = written = text.split("\n")
    # Only in qbsolv's files is `c` a comment. Elsewhere it is a mistake, which must not be passed over.
    opening = next((words for _, words in content(lines) if words[0][0] not in "cC"), [])
    if name is None and [word.lower() for word in opening[:2]] == ["p", "qubo"]:
        name = "qbsolv"
    if name == "qbsolv":
        lines = ["" if line.lstrip()[:1] in ("c", "C") else line for line in lines]
    line, words = next(content(lines), (0, []))
    if not words:
        raise InputError("holds no problem")
    declared = next((match[1].lower() for text in lines[: line - 1] if (match := _VARTYPE.match(text))), None)
    ledger = Ledger(path, ())
    if name == "qbsolv":
        problem = _qbsolv(ledger, lines, line, words, decimal)
    elif name == "coo" or (name is None and declared is not None):
        problem = _coo(read_triples(ledger, lines, 0, decimal), declared or vartype)
    elif name == "matrix" or (name is None and path.suffix.lower() in (".csv", ".tsv")):
        return _matrix(path, vartype != "spin", decimal, is_certain=name is not None)
    elif name or (len(words) == 2 and all(word.isdecimal() for word in words)):
        problem = _counted_list(ledger, lines, line, words, name, decimal)
    else:
        raise InputError("has no header that tells its format: it could be coo or matrix", fix=_ASK)
    return _with_comments(problem, written, ledger)


def _with_comments(problem: Problem, lines: list[str], ledger: Ledger) -> Problem:
    """Takes the offset from its comment, and names any other comment that may hold a part of the problem."""
    is_qbsolv, offset = problem.source == "qbsolv", None
    for number, line in enumerate(lines, start=1):
        if "#" not in line and not (is_qbsolv and line.lstrip()[:1] in ("c", "C")):
            continue
        if (stated := _OFFSET.match(line)) and problem.source != "maxcut":
            if offset is not None:
                raise InputError("states a second offset", file=ledger.file, line=number)
            try:
                offset = float(stated[1])
            except ValueError as error:
                raise InputError(f"the offset '{stated[1]}' is not a number", file=ledger.file, line=number) from error
        elif _LIKE_AN_ENTRY.match(line):
            ledger.leave_out(number, "commented out")
        elif word := _ABOUT_THE_OBJECTIVE.search(line):
            ledger.leave_out(number, f"a comment with the word '{word[0]}'")
    if offset:
        objective = replace(problem.objective, offset=offset)
        problem = replace(problem, objective=objective, meaning=f"{problem.meaning}, plus the offset {offset:.12g}")
    return replace(problem, ledger=ledger)


def _each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(keys := dict(pairs)) < len(pairs):
        raise InputError(f"has the key '{Counter(key for key, _ in pairs).most_common(1)[0][0]}' twice in one place")
    return keys


def json_in(text: str, path: Path) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_each_key_once)
    except InputError as error:
        raise InputError(error.cause, file=path) from error
    except json.JSONDecodeError as error:
        raise InputError(f"is not valid JSON: {error.msg}", file=path, line=error.lineno) from error
    except (RecursionError, ValueError) as error:
        raise InputError("is not valid JSON", file=path) from error


def _check_count(triples: Triples, stated: int, line: int) -> None:
    if len(triples.values) != stated:
        cause = f"the header announces {stated:,} entries, and {len(triples.values):,} follow"
        raise InputError(cause, file=triples.path, line=line, fix="If the file is whole, correct the header.")


def _used_variables(triples: Triples) -> tuple[list[int], Indices, Indices]:
    """The indices that occur, and both columns as positions among them."""
    both = np.concatenate([triples.rows, triples.columns])
    if both.max(initial=0) < 4 * len(both):  # then a table is quicker than a sort
        is_used = np.bincount(both) > 0
        labels, positions = np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[both]
    else:
        labels, positions = np.unique(both, return_inverse=True)
    return labels.tolist(), positions[: len(triples.rows)], positions[len(triples.rows) :]


def _qbsolv(ledger: Ledger, lines: list[str], line: int, words: list[str], decimal: DecimalMark | None) -> Problem:
    path = ledger.file
    if len(words) != 6 or words[1].lower() != "qubo":
        raise InputError("expected `p qubo TOPOLOGY MAX_NODES DIAGONALS COUPLERS`", file=path, line=line)
    size, diagonals, couplers = (whole_number(word, path, line) for word in words[3:])
    triples = read_triples(ledger, lines, line, decimal)
    triples.check_indices(0, size - 1)
    _check_count(triples, diagonals + couplers, line)
    meaning = "the sum of value x_i x_j, each line once, variables 0 or 1, counted from 0"
    return Problem(
        Quadratic.of(_sane(size), triples.rows, triples.columns, triples.values), range(size), True, meaning, "qbsolv"
    )


def _sane(size: int) -> int:
    if size > MAX_VARIABLES:
        raise InputError(f"announces {size:,} variables, and the limit is {MAX_VARIABLES:,}")
    return size


def _coo(triples: Triples, vartype: str | None) -> Problem:
    if vartype not in ("spin", "binary"):
        fix = "Start it with `# vartype=SPIN` or `# vartype=BINARY`, or give --vartype."
        raise InputError("does not say whether its variables are spins or binary", fix=fix)
    labels, rows, columns = _used_variables(triples)
    meaning = f"the sum over the lines, each once, equal indices as a linear term, {domain(vartype == 'binary')}"
    return Problem(
        Quadratic.of(len(labels), rows, columns, triples.values), labels, vartype == "binary", meaning, "coo"
    )


def _counted_list(
    ledger: Ledger, lines: list[str], line: int, words: list[str], name: str | None, decimal: DecimalMark | None
) -> Problem:
    """Gset, rudy and BiqMac: `n entries`, then the entries, counted from 1."""
    path = ledger.file
    if len(words) != 2:
        raise InputError("expected the header `VARIABLES ENTRIES`", file=path, line=line)
    size, entries = (whole_number(word, path, line) for word in words)
    triples = read_triples(ledger, lines, line, decimal, usual="1" if name == "maxcut" else None)
    triples.check_indices(1, _sane(size))
    _check_count(triples, entries, line)
    rows, columns, labels = triples.rows - 1, triples.columns - 1, range(1, size + 1)
    diagonal = rows == columns
    if name is None and not diagonal.any():
        cause = "could be maxcut (Gset, rudy: a cut to maximise) or biqmac (a QUBO to minimise), which look the same"
        raise InputError(cause, fix=_ASK)
    if name == "maxcut":
        triples.refuse(diagonal, "joins a node to itself, which no cut does", "Is the file's format biqmac?")
    if (rows < columns).any() and (rows > columns).any():
        mirrored = np.isin(rows * size + columns, columns * size + rows) & (rows > columns)
        triples.refuse(mirrored, "has a pair that also stands reversed, and would count twice", "List each pair once.")
    if name == "maxcut":
        return max_cut(labels, rows, columns, triples.values, "maxcut")
    objective = Quadratic.of(size, rows, columns, np.where(diagonal, 1, 2) * triples.values)
    meaning = "x'Qx with Q symmetric, each off-diagonal line twice, variables 0 or 1, counted from 1"
    return Problem(objective, labels, True, meaning, "biqmac")


def _matrix(path: Path, is_binary: bool, decimal: DecimalMark | None, is_certain: bool) -> Problem:
    table = read_delimited(path, decimal)
    rows, header, width = table.rows, table.header, len(table.rows[0].cells)
    # Variables named by numbers make a header that looks like data.
    counts = [[str(number + base) for number in range(width)] for base in (0, 1)]
    has_corner = width > 1 and not rows[0].cells[0] and rows[0].cells[1:] == [row.cells[0] for row in rows[1:]]
    if header is None and (has_corner or (len(rows) == width + 1 and rows[0].cells in counts)):
        header, rows = rows[0].cells, rows[1:]
    size = len(rows)
    has_names = width == size + 1 and (not table.is_numeric(0) or (header or [])[1:] == [row.cells[0] for row in rows])
    if width != size + has_names:
        fix = "For a list of entries, give --input-format coo." if width == 3 else ""
        raise InputError(f"has {size} rows and {width} columns, and a matrix must be square", fix=fix)
    if has_names and header and not _are_same(header[1:], [row.cells[0] for row in rows]):
        raise InputError("has other names on its rows than on its columns", fix="Give both the same, in one order.")
    matrix = np.array([[table.number(row, column) for column in range(has_names, width)] for row in rows])
    gaps = np.isnan(matrix)
    if gaps.any() and not any(np.array_equal(side, np.tri(size, k=-1, dtype=bool)) for side in (gaps, gaps.T)):
        fix = "Write 0. Only one whole triangle may be left empty."
        raise InputError("has an empty cell", file=path, line=rows[int(gaps.any(axis=1).argmax())].line, fix=fix)
    if not is_certain and width == 3 and header and header[0].lower() in FIRST_HEADINGS:
        raise InputError("could be a list of entries, and not a 3 x 3 matrix", fix=_ASK)
    heads, tails = np.nonzero(np.where(gaps, 0, matrix))
    names = [row.cells[0] for row in rows] if has_names else header or []
    labels = names if len(set(names)) == size and not all(name.isdecimal() for name in names) else range(size)
    meaning = f"the sum over all cells, each once, the diagonal as linear terms, {domain(is_binary)}"
    objective = Quadratic.of(size, heads, tails, matrix[heads, tails])
    return Problem(objective, labels, is_binary, meaning, "matrix", ledger=table.ledger)


def _are_same(names: list[str], others: list[str]) -> bool:
    """Letter case counts only where it tells two of them apart."""
    folded = [name.casefold() for name in names]
    return names == others or (len(set(folded)) == len(names) and folded == [name.casefold() for name in others])


def _from_json(data: Any, name: str | None, path: Path) -> Problem:
    keys = data if isinstance(data, dict) else {}
    name = name or ("bqpjson" if "variable_domain" in keys else "dimod" if "variable_type" in keys else None)
    if name is None:
        raise InputError("is JSON, but neither bqpjson nor a dimod binary quadratic model")
    ledger = Ledger(path, keys, "key")
    ledger.take(*_KEYS[name].split())
    try:
        return replace(_bqpjson(keys) if name == "bqpjson" else _dimod_json(keys), ledger=ledger)
    except InputError:
        raise
    except _MALFORMED as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(f"is not valid {name}: {cause}") from error


def _bqpjson(data: dict[str, Any]) -> Problem:
    labels, linear, quadratic = data["variable_ids"], data["linear_terms"], data["quadratic_terms"]
    position = {label: index for index, label in enumerate(labels)}
    if len(position) != len(labels) or data["variable_domain"] not in ("spin", "boolean"):
        raise InputError("needs distinct `variable_ids`, and a `variable_domain` of spin or boolean")
    pairs = [(term["id"], term["id"]) for term in linear] + [(term["id_head"], term["id_tail"]) for term in quadratic]
    if unknown := [label for pair in pairs for label in pair if label not in position]:
        raise InputError(f"has a term on variable {unknown[0]}, which is not among its `variable_ids`")
    if any(head == tail for head, tail in pairs[len(linear) :]):
        raise InputError("has a quadratic term that joins a variable to itself")
    rows, columns = (np.array([position[pair[end]] for pair in pairs], np.int64) for end in (0, 1))
    values = np.array([float(term["coeff"]) for term in linear + quadratic])
    objective = Quadratic.of(len(labels), rows, columns, values, data["offset"]).times(float(data["scale"]))
    is_binary = data["variable_domain"] == "boolean"
    return Problem(
        objective, labels, is_binary, f"scale x (offset + linear + quadratic), {domain(is_binary)}", "bqpjson"
    )


def _dimod_json(data: dict[str, Any]) -> Problem:
    import dimod

    # dimod hands these to C++ unchecked.
    size, heads, tails = len(data["variable_labels"]), data["quadratic_head"], data["quadratic_tail"]
    if len(data["linear_biases"]) != size or not all(0 <= index < size for index in [*heads, *tails]):
        raise InputError("has biases on variables that are not among its `variable_labels`")
    if not len(heads) == len(tails) == len(data["quadratic_biases"]):
        raise InputError("has `quadratic_head`, `quadratic_tail` and `quadratic_biases` of different lengths")
    return from_dimod(dimod.BQM.from_serializable(data))


def _check_neighbours(file: BinaryIO) -> None:
    """dimod trusts the indices in its binary file, and a negative one crashes it."""
    from dimod.serialization.fileview import read_header

    header, body = read_header(file, b"DIMODBQM").data, file.read()
    (size, pairs), bias = header["shape"], np.dtype(header["dtype"])
    variables = np.frombuffer(body, [("start", header["ntype"]), ("bias", bias)], size, bias.itemsize)
    entry = np.dtype([("index", header["itype"]), ("bias", bias)])
    indices = np.frombuffer(body, entry, 2 * pairs, bias.itemsize + variables.nbytes)["index"]
    is_ordered = not variables["start"][:1].any() and (np.diff([*variables["start"].tolist(), 2 * pairs]) >= 0).all()
    if not is_ordered or ((indices < 0) | (indices >= size)).any():
        raise ValueError("it couples variables that it does not have")


def _dimod_binary(path: Path) -> Problem:
    import dimod

    try:
        with path.open("rb") as file:
            _check_neighbours(file)
            file.seek(0)
            model = dimod.BQM.from_file(file)
    except Exception as error:  # its reader fails in many ways on a file that was cut
        raise InputError(f"is a damaged dimod file: {error}") from error
    return from_dimod(model)
