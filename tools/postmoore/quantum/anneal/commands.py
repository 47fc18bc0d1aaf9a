"""anneal decode: the model in a stream."""

import json
from pathlib import Path
from typing import Any

import click

from postmoore.core import registry
from postmoore.core.errors import InputError, Unavailable
from postmoore.core.files import whole_file
from postmoore.core.output import format_option, print_rows, tell

_SUFFIXES = (".json", ".bqm", ".coo", ".txt")


@click.command(epilog="Example: postmoore anneal decode problem.isa -o model.json")
@click.argument("stream", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help="By its suffix: dimod's JSON (.json) or binary file (.bqm), COO (.coo), or the listing (.txt).",
)
@click.option("--physical", is_flag=True, help="Write the model on the chip's qubits, with its chains.")
@format_option
def decode(stream: Path, output: Path | None, physical: bool, output_format: str) -> None:
    """Check an annealing stream, and give its model back."""
    if output and output.suffix.lower() not in _SUFFIXES:
        raise InputError("has no known suffix", file=output, fix=f"Use one of {', '.join(_SUFFIXES)}.")
    if output and output.exists() and output.samefile(stream):
        raise InputError("is the stream itself", file=output, fix="Choose another name.")
    if reason := registry.why_not_installed("anneal.emit"):
        raise Unavailable(reason)
    from postmoore.quantum.anneal.stream import outputs
    from postmoore.quantum.anneal.stream.words import decode as decode_stream

    decoded = decode_stream(stream.read_bytes(), stream)
    program, problem = decoded.program, decoded.problem
    tell(f"The source was {problem.convention}.")
    if output:
        model = (
            program.physical().to_dimod("SPIN", program.embedding.qubits.tolist()) if physical else problem.to_dimod()
        )
        is_listing = output.suffix.lower() == ".txt"
        content = outputs.listing(problem, program).encode() if is_listing else _saved(model, output)
        with whole_file(output) as temporary:
            temporary.write_bytes(content)
        is_negated = problem.maximize and not physical and not is_listing
        tell(f"Wrote {output}" + ". dimod minimises, so its energy is minus the objective." * is_negated)
    row = {
        "format": program.format.name,
        "variables": problem.objective.size,
        "physical_qubits": len(program.embedding.qubits),
        "instructions": program.instructions,
        "scale_factor": program.scale,
        "max_coefficient_error": program.coefficient_error,
        "objective_error_bound": program.objective_error,
    }
    print_rows([row], output_format)


def _saved(model: Any, path: Path) -> bytes:
    if path.suffix.lower() == ".json":
        return json.dumps(model.to_serializable()).encode() + b"\n"
    if path.suffix.lower() == ".bqm":
        with model.to_file() as file:
            return bytes(file.read())
    if model.offset or not all(isinstance(label, int) and label >= 0 for label in model.variables):
        raise InputError("COO cannot hold this model's offset or names", file=path, fix="Write .json or .bqm.")
    import numpy as np

    # dimod's own writer keeps only six decimals, and its reader passes over exponents.
    terms = [*((v, v, bias) for v, bias in model.iter_linear()), *model.iter_quadratic()]
    lines = (f"{one} {other} {np.format_float_positional(bias, trim='0')}\n" for one, other, bias in terms)
    return f"# vartype={model.vartype.name}\n{''.join(lines)}".encode()
