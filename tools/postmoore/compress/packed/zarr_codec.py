"""The packed format as the Zarr 3 serializer `postmoore`."""

import asyncio
from dataclasses import dataclass
from typing import Any, Self

from zarr.abc.codec import ArrayBytesCodec

from postmoore.compress.packed.api import PackOptions, unpack
from postmoore.compress.packed.grid import pack_on_grid
from postmoore.core.models import validate


@dataclass(frozen=True)
class PackedSerializer(ArrayBytesCodec):
    is_fixed_size = False

    options: tuple[tuple[str, Any], ...]  # Zarr needs its codecs to be hashable

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        options = data.get("configuration", {})
        validate(PackOptions, options)
        return cls(tuple((name, tuple(value) if isinstance(value, list) else value) for name, value in options.items()))

    def to_dict(self) -> dict[str, Any]:
        return {"name": "postmoore", "configuration": dict(self.options)}

    async def _encode_single(self, chunk_data: Any, chunk_spec: Any) -> Any:
        packed = await asyncio.to_thread(
            pack_on_grid, chunk_data.as_numpy_array(), dict(self.options), chunk_spec.fill_value
        )
        return chunk_spec.prototype.buffer.from_bytes(packed)

    async def _decode_single(self, chunk_data: Any, chunk_spec: Any) -> Any:
        return chunk_spec.prototype.nd_buffer.from_numpy_array(await asyncio.to_thread(unpack, chunk_data.to_bytes()))

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: Any) -> int:
        raise NotImplementedError("the size depends on the data")
