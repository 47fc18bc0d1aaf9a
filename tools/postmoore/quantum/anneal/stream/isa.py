"""An annealing format: a word of two qubits and a value."""

from pathlib import Path
from typing import Self

from pydantic import model_validator

from postmoore.core.models import Model
from postmoore.quantum.isa.formats import load_format
from postmoore.quantum.isa.layout import Layout

FAMILY = "anneal"
MIN_VALUE_BITS, MAX_VALUE_BITS = 2, 40


class Format(Model):
    name: str
    description: str = ""
    word: Layout

    @model_validator(mode="after")
    def _is_a_triple(self) -> Self:
        if set(self.word.fields) != {"first", "second", "value"} or self.word.signed != ("value",):
            raise ValueError("`word` needs the fields first, second and value, of which only value is `signed`")
        if not MIN_VALUE_BITS <= self.value_bits <= MAX_VALUE_BITS:
            raise ValueError(f"`value` must have {MIN_VALUE_BITS} to {MAX_VALUE_BITS} bits")
        return self

    @property
    def value_bits(self) -> int:
        return self.word.fields["value"]

    @property
    def qubit_bits(self) -> int:
        return min(self.word.fields["first"], self.word.fields["second"])

    def with_value_bits(self, bits: int | None) -> "Format":
        """The word keeps its width, unless the value needs more bytes."""
        if bits is None or bits == self.value_bits:
            return self
        fields = self.word.fields | {"value": bits}
        width = max(self.word.bits, -(-sum(fields.values()) // 8) * 8)
        return Format(name=self.name, word=Layout(bits=width, fields=fields, signed=("value",)))


def load(reference: str | Path) -> Format:
    return load_format(Format, reference, FAMILY)
