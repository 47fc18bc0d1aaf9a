"""The Zarr 3 serializer `postmoore`."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from zarr.abc.codec import ArrayBytesCodec

from postmoore_codecs import pack, unpack


@dataclass(frozen=True)
class PackedSerializer(ArrayBytesCodec):
    is_fixed_size = False

    options: tuple[tuple[str, Any], ...]  # Zarr needs its codecs to be hashable

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        options = data.get("configuration", {})
        return cls(tuple((name, tuple(value) if isinstance(value, list) else value) for name, value in options.items()))

    def to_dict(self) -> dict[str, Any]:
        return {"name": "postmoore", "configuration": dict(self.options)}

    async def _encode_single(self, chunk_data: Any, chunk_spec: Any) -> Any:
        options, unwritten = dict(self.options), chunk_spec.fill_value
        if unwritten and np.isfinite(unwritten):
            options["fill"] = [*np.ravel(options.get("fill", [])), float(unwritten)]
        packed = await asyncio.to_thread(pack, chunk_data.as_numpy_array(), **options, rewritable=True)
        return chunk_spec.prototype.buffer.from_bytes(packed)

    async def _decode_single(self, chunk_data: Any, chunk_spec: Any) -> Any:
        return chunk_spec.prototype.nd_buffer.from_numpy_array(await asyncio.to_thread(unpack, chunk_data.to_bytes()))

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: Any) -> int:
        raise NotImplementedError("the size depends on the data")


# Beside the whole package, both names must lead to its class, or Zarr would warn of two and pick one by chance.
with suppress(ModuleNotFoundError):
    from postmoore.compress.packed.zarr_codec import PackedSerializer  # type: ignore[assignment]  # noqa: F401
