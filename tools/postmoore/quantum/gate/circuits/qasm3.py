"""Qiskit's OpenQASM 3 importer, with each statement first put in a form that it reads rightly, or refused."""

import math
from collections.abc import Callable, Iterator
from dataclasses import fields
from typing import Any

import openqasm3
from openqasm3 import ast
from qiskit import QuantumCircuit
from qiskit_qasm3_import import types
from qiskit_qasm3_import.converter import ConvertVisitor
from qiskit_qasm3_import.exceptions import raise_from_node
from qiskit_qasm3_import.expression import ValueResolver

from postmoore.core.ledger import Ledger

_WHOLE = (types.Int, types.Uint)
_CONTROLS = (ast.GateModifierName.ctrl, ast.GateModifierName.negctrl)


def load(text: str, ledger: Ledger, doubts: list[str]) -> QuantumCircuit:
    circuit: QuantumCircuit = _Converter(ledger, doubts).convert(openqasm3.parse(text)).circuit
    return circuit


class _Converter(ConvertVisitor):
    def __init__(self, ledger: Ledger, doubts: list[str]) -> None:
        super().__init__()
        self.ledger, self.doubts = ledger, doubts

    def visit(self, node: Any, context: Any = None) -> Any:
        if isinstance(node, ast.Statement):
            for annotation in node.annotations:
                self.ledger.leave_out(_line(annotation), "an annotation")
            node.annotations = []
            if isinstance(node, ast.QuantumGateDefinition):
                _number_parameters(node)
            elif isinstance(node, ast.QuantumGate) and node.name.name in ("U", "u2", "u3") and _is_controlled(node):
                self._doubt(node, f"a control shows the phase of {node.name.name}, and Qiskit's is taken")
            resolve = ValueResolver(context, strict=False).resolve
            _rewrite_parts(node, lambda part: self._corrected(part, resolve))
        return super().visit(node, context)

    def _doubt(self, node: Any, text: str) -> None:
        if not any(doubt.endswith(text) for doubt in self.doubts):
            self.doubts.append(f"line {_line(node)}: {text}")

    def _corrected(self, node: Any, resolve: Callable[[Any], Any]) -> Any:
        if isinstance(node, ast.IndexExpression):
            node.index = _listed(node.index, node.collection, resolve)
        elif isinstance(node, ast.IndexedIdentifier):
            for number, index in enumerate(node.indices):
                node.indices[number] = _listed(index, ast.IndexedIdentifier(node.name, node.indices[:number]), resolve)
        elif isinstance(node, ast.BinaryExpression) and node.op.name == "**":
            return _power(node, resolve(node.lhs)[0], resolve(node.rhs)[0])
        elif isinstance(node, ast.BinaryExpression) and node.op.name == "/":
            (above, above_type), (below, below_type) = resolve(node.lhs), resolve(node.rhs)
            if isinstance(below, int | float) and not below:
                raise_from_node(node, "divides by zero")
            if isinstance(above_type, _WHOLE) and isinstance(below_type, _WHOLE):
                # Qiskit keeps the fraction with a loop's variable, and rounds negative quotients down.
                if not (above_type.const and below_type.const) or (above % below and above * below < 0):
                    raise_from_node(node, "Qiskit does not divide these integers rightly: write one of them as in 2.0")
                if above % below:
                    self._doubt(node, "a division of integers drops its fraction, so 1/2 is 0: write 1.0/2 to keep it")
        return node


def _line(node: Any) -> int:
    return int(node.span.start_line)


def _is_controlled(call: ast.QuantumGate) -> bool:
    return any(modifier.modifier in _CONTROLS for modifier in call.modifiers)


def _rewrite_parts(node: Any, rewrite: Callable[[Any], Any]) -> None:
    """The innermost first. A nested statement is left for its own turn, when its names are known."""

    def rewritten(part: Any) -> Any:
        if isinstance(part, list):
            return [rewritten(each) for each in part]
        if not isinstance(part, ast.QASMNode) or isinstance(part, ast.Statement):
            return part
        _rewrite_parts(part, rewrite)
        return rewrite(part)

    if not isinstance(node, ast.Identifier | ast.IntegerLiteral | ast.FloatLiteral):
        for field in fields(node):
            setattr(node, field.name, rewritten(getattr(node, field.name)))


def _number_parameters(definition: Any) -> None:
    """Qiskit binds a gate's parameters in the order of their names, so the names get the order of the definition."""
    names = {argument.name: f"_{number:06}_{argument.name}" for number, argument in enumerate(definition.arguments)}
    if len(names) < len(definition.arguments):
        raise_from_node(definition, "names a parameter twice")
    # A parameter may have the name of a gate that the body calls.
    statements = list(_statements_in(definition.body))
    calls = {id(statement.name) for statement in statements if isinstance(statement, ast.QuantumGate)}
    calls.add(id(definition.name))

    def renamed(part: Any) -> Any:
        if isinstance(part, ast.Identifier) and id(part) not in calls:
            part.name = names.get(part.name, part.name)
        return part

    for statement in (definition, *statements):
        _rewrite_parts(statement, renamed)


def _statements_in(block: list[Any]) -> Iterator[Any]:
    for statement in block:
        yield statement
        yield from _statements_in(getattr(statement, "block", []))


def _listed(index: Any, register: Any, resolve: Callable[[Any], Any]) -> Any:
    """A range as its members. Qiskit takes it for Python's slice, which is empty or cut short without a word."""
    if not (isinstance(index, list) and len(index) == 1 and isinstance(span := index[0], ast.RangeDefinition)):
        return index
    bits, kind = resolve(register)
    given: list[Any] = [part and resolve(part)[0] for part in (span.start, span.step, span.end)]
    start, step, end = given
    if not isinstance(kind, types.QubitArray | types.BitArray) or not all(isinstance(n, int | None) for n in given):
        raise_from_node(span, "a range needs a register and constant integers")
    if step == 0:
        raise_from_node(span, "a range has the step 0")
    step, size = step or 1, len(bits)
    first, last = (0, size - 1) if step > 0 else (size - 1, 0)
    first, last = first if start is None else start, last if end is None else end
    if not (-size <= first < size and -size <= last < size):
        raise_from_node(span, f"the range reaches outside its register of {size}")
    if not (members := range(first % size, last % size + (1 if step > 0 else -1), step)):
        raise_from_node(span, "the range is empty")
    return ast.DiscreteSet([ast.IntegerLiteral(member) for member in members])


def _power(node: Any, base: Any, exponent: Any) -> Any:
    if not (isinstance(base, int | float) and isinstance(exponent, int | float)):
        return node  # Qiskit refuses it
    try:
        value = math.pow(base, exponent)
    except (OverflowError, ValueError):
        raise_from_node(node, "this power is no finite real number")
    is_whole = isinstance(base, int) and isinstance(exponent, int) and exponent >= 0
    return ast.IntegerLiteral(int(base**exponent)) if is_whole else ast.FloatLiteral(value)
