"""The layout of an instruction word, and packing arrays of fields into words and back."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, model_validator

from postmoore.core.errors import InputError
from postmoore.core.models import Count, Model, OneOrMore


class Layout(Model):
    """Fields fill the word from its highest bit down. Bits left over are zero. Words are little-endian."""

    bits: Annotated[Count, Field(ge=8, le=512, multiple_of=8)]
    """The width of a word."""
    fields: Annotated[dict[str, Annotated[Count, Field(ge=1, le=64)]], Field(min_length=1)]
    """Each field's width, the most significant first."""
    signed: Annotated[tuple[str, ...], OneOrMore] = ()
    """The fields in two's complement."""

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if (total := sum(self.fields.values())) > self.bits:
            raise ValueError(f"the fields take {total} bits, and the word has {self.bits}")
        if unknown := set(self.signed) - set(self.fields):
            raise ValueError(f"`signed` names no field: {', '.join(sorted(unknown))}")
        return self

    @property
    def word_bytes(self) -> int:
        return self.bits // 8

    def shift(self, name: str) -> int:
        """The position of the field's lowest bit."""
        names = list(self.fields)
        return self.bits - sum(self.fields[above] for above in names[: names.index(name) + 1])

    def limits(self, name: str) -> tuple[int, int]:
        """The least and the greatest value of the field."""
        count = 1 << self.fields[name]
        return (-count // 2, count // 2 - 1) if name in self.signed else (0, count - 1)

    def pack(self, values: Mapping[str, ArrayLike]) -> bytes:
        """Whole numbers, one array for each field. A field that is left out is zero."""
        arrays = dict(zip(values, np.broadcast_arrays(*map(np.atleast_1d, values.values())), strict=True))
        count = len(next(iter(arrays.values())))
        limbs = np.zeros((count, -(-self.bits // 64)), "<u8")
        for name, array in arrays.items():
            self._check(name, array)
            width, (limb, low) = self.fields[name], divmod(self.shift(name), 64)
            raw = array.astype(np.int64 if name in self.signed else np.uint64).view(np.uint64)
            raw &= np.uint64((1 << width) - 1)
            limbs[:, limb] |= raw << np.uint64(low)
            if low + width > 64:
                limbs[:, limb + 1] |= raw >> np.uint64(64 - low)
        return limbs.view(np.uint8)[:, : self.word_bytes].tobytes()

    def _check(self, name: str, array: NDArray[Any]) -> None:
        if not array.size:
            return
        if array.dtype.kind not in "iubO":
            raise TypeError(f"field '{name}' takes whole numbers, not {array.dtype}")
        low, high = self.limits(name)
        for value in (int(array.min()), int(array.max())):
            if not low <= value <= high:
                limit = f"its {self.fields[name]} bits hold {low:,} to {high:,}"
                raise InputError(f"{value:,} does not fit the field '{name}': {limit}", fix="Choose a wider format.")

    def unpack(self, data: bytes | memoryview) -> dict[str, NDArray[Any]]:
        """An array for each field: int64 where it is signed, else uint64."""
        if len(data) % self.word_bytes:
            raise InputError(f"{len(data):,} bytes are no whole number of {self.bits}-bit words")
        words = np.frombuffer(data, np.uint8).reshape(-1, self.word_bytes)
        limbs = (np.pad(words, ((0, 0), (0, -self.word_bytes % 8))) if self.bits % 64 else words).view("<u8")
        fields: dict[str, NDArray[Any]] = {}
        for name, width in self.fields.items():
            limb, low = divmod(self.shift(name), 64)
            raw = limbs[:, limb] >> np.uint64(low)
            if low + width > 64:
                raw |= limbs[:, limb + 1] << np.uint64(64 - low)
            raw <<= np.uint64(64 - width)
            fields[name] = raw.view(np.int64) >> (64 - width) if name in self.signed else raw >> np.uint64(64 - width)
        return fields
