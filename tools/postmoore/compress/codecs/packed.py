"""Any chain under the guarantee, as a codec for `eval`."""

import io
from dataclasses import replace

from postmoore.compress.arrays.field import Array
from postmoore.compress.codecs.contract import Bounds, Payload, Setup
from postmoore.compress.packed.api import field_of, unpack
from postmoore.compress.packed.arrays import Packing, write_array
from postmoore.compress.packed.frames import FrameWriter
from postmoore.compress.packed.select import Choice


def prepare(array: Array, bounds: Bounds) -> Setup:
    packing: Packing = bounds.packing
    source = replace(field_of(array), attributes=bounds.gaps)
    choice = Choice(packing.codec, "as asked")

    def compress() -> Payload:
        nonlocal choice
        packed = io.BytesIO()
        choice = write_array(FrameWriter(packed.write), source, packing)
        return [packed.getvalue()]

    def settings() -> str:
        return f"{choice.chain} under the guarantee" + (f": {choice.reason}" if choice.reason != "as asked" else "")

    return Setup(compress, lambda payload: unpack(payload[0]), settings, array.shape)
