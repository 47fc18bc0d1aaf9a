"""How long `postmoore --help` takes, beside a bare Python."""

import subprocess
import sys
from pathlib import Path

from pairs import ratio, seconds


def timed(*command: str | Path) -> float:
    return seconds(lambda: subprocess.run(command, check=True, capture_output=True))


found = ratio(
    lambda: timed(Path(sys.executable).with_name("postmoore"), "--help"), lambda: timed(sys.executable, "-c", "")
)
print(f"postmoore --help: {found.top:.3f} s, {found} times a bare Python")
