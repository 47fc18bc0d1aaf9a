"""A gate format, as its YAML file gives it."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from postmoore.core.errors import did_you_mean
from postmoore.core.models import Count, Model, OneOrMore
from postmoore.core.yamlfile import error_at, key_in
from postmoore.quantum.gate.stream.operations import ON_QUBITS
from postmoore.quantum.isa.formats import load_format
from postmoore.quantum.isa.layout import Layout

FIELDS = ("opcode", "target", "control", "mask")
# Finer steps would be lost in the rounding of a double.
MAX_ANGLE_BITS = 48
_NEEDS = {
    "pair": ("opcode", "target", "control"),
    "serial": ("opcode", "target"),
    "mask": FIELDS,
}


class GateFormat(Model):
    name: str
    description: str = ""
    word: Layout
    addressing: Literal["pair", "serial", "mask"] = "pair"
    opcodes: dict[str, Annotated[Count, Field(ge=0)]]
    angle_bits: Annotated[Count, Field(ge=4, le=MAX_ANGLE_BITS)] | None = None
    controller_qubits: Annotated[Count, Field(ge=1, lt=2**32)] | None = None
    macros: Annotated[tuple[str, ...], OneOrMore] = ()

    @model_validator(mode="wrap")
    @classmethod
    def _has_sound_fields_and_opcodes(cls, written: Any, build: Callable[[Any], Self]) -> Self:
        built = build(written)
        built._check_fields()
        # Only the keys as they were written know their lines.
        built._check_opcodes(written["opcodes"] if isinstance(written, dict) else built.opcodes)
        return built

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if self.angle_bits and self.angle_bits > self.argument_bits:
            raise ValueError(f"angle_bits is {self.angle_bits}, and an argument has {self.argument_bits} bits")
        if self.controller_qubits and self.addressing == "mask":
            raise ValueError("a mask cannot span controllers: remove `controller_qubits`, or the mask")
        if (self.controller_qubits or 0) > 2**self.qubit_bits:
            raise ValueError(f"controller_qubits passes the {2**self.qubit_bits:,} qubits that a word addresses")
        return self

    def _check_fields(self) -> None:
        fields, needed = self.word.fields, _NEEDS[self.addressing]
        if set(fields) != set(needed) or self.word.signed:
            raise ValueError(f"`{self.addressing}` addressing takes the unsigned fields {', '.join(needed)}")
        if self.word.bits > 128:
            raise ValueError("a gate word has at most 128 bits")
        if fields["opcode"] > 8 or self.qubit_bits < 4:
            raise ValueError("the opcode has at most 8 bits, and target and control have at least 4")

    def _check_opcodes(self, written: dict[str, Any]) -> None:
        known, most = ["system", "operand", *ON_QUBITS], 2 ** self.word.fields["opcode"] - 1
        taken: dict[int, str] = {}
        for name, number in self.opcodes.items():
            place = key_in(written, name)
            if name not in known:
                raise error_at(place, f"'{name}' is no operation", did_you_mean(name, known))
            if number > most:
                raise error_at(place, f"'{name}' is {number}, and the opcode field holds 0 to {most}")
            if number in taken:
                raise error_at(place, f"'{name}' and '{taken[number]}' are both {number}")
            taken[number] = name
        if missing := [name for name in known[:2] if name not in self.opcodes]:
            raise ValueError(f"`opcodes` lacks '{missing[0]}', which every format needs")

    @property
    def argument_bits(self) -> int:
        return self.word.fields.get("control", self.word.fields["target"])

    @property
    def qubit_bits(self) -> int:
        return min(self.word.fields["target"], self.argument_bits)

    @property
    def addressable_qubits(self) -> int:
        return self.controller_qubits << self.argument_bits if self.controller_qubits else 1 << self.qubit_bits

    @property
    def bits_of_angle(self) -> int:
        return self.angle_bits or min(self.argument_bits, MAX_ANGLE_BITS)

    @property
    def angle_precision(self) -> float:
        """Half a step, in radians."""
        return 4 * math.pi / (2 << self.bits_of_angle)


def load_isa(reference: str | Path) -> GateFormat:
    return load_format(GateFormat, reference, "gate")
