from pathlib import Path
from typing import Any

class Replayer:
    def __init__(
        self,
        trace: tuple[Path, list[int], list[list[int]], list[int]],
        places: tuple[list[int], list[int], list[int]],
        hops: bytes,
        tiers: list[tuple[list[int], list[float]]],
    ) -> None: ...
    def run(
        self, speeds: object, offloads: list[tuple[int, int, int, float, bool]], in_detail: bool
    ) -> dict[str, Any]: ...
