"""bundle and verify."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import click

from postmoore.core.files import sha256_of
from postmoore.core.output import printable, tell
from postmoore.core.units import format_quantity, parse_whole
from postmoore.report.bundle.archive import MAX_UNPACKED_BYTES, DamagedBundle, files_in, read_manifest, unpack
from postmoore.report.bundle.verify import changed_files, check_derivation
from postmoore.report.bundle.write import MAX_FILE_BYTES, write_bundle
from postmoore.report.opening import opened

_MOST_LISTED = 30

only_option = click.option(
    "--only", metavar="TARGET", help="To debrief one vendor: leave out all results, prices and names of the others."
)
max_size_option = click.option(
    "--max-size",
    metavar="SIZE",
    default=format_quantity(MAX_UNPACKED_BYTES, "B"),
    show_default=True,
    help="Refuse a bundle that unpacks to more.",
)


@click.command(epilog="Example: postmoore bundle results/default -o review.zip --anonymize")
@click.argument(
    "folders", metavar="DIR...", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help="The zip file.")
@click.option("--anonymize", is_flag=True, help="Also remove user names, hosts, paths and inputs, for blind review.")
@click.option(
    "--max-file",
    metavar="SIZE",
    default=format_quantity(MAX_FILE_BYTES, "B"),
    show_default=True,
    help="Larger inputs and artifacts go in by digest only, as do inputs beyond eight times this in all.",
)
@only_option
def bundle(folders: Sequence[Path], output: Path, anonymize: bool, max_file: str, only: str | None) -> None:
    """Write a run as one zip for reviewers, and print its digest. Send that by another way than the zip."""
    with opened(folders, target=only) as run:
        print(write_bundle(run, output, anonymize, parse_whole(max_file, "B")))
    tell(f"Wrote {output}. Its reader can run: postmoore verify {output.name} --expect DIGEST")


@click.command(epilog="Example: postmoore verify review.zip --expect sha256:4f0c...")
@click.argument("path", metavar="BUNDLE", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--expect", metavar="DIGEST", help="The digest that `bundle` printed for the sender.")
@max_size_option
def verify(path: Path, expect: str | None, max_size: str) -> None:
    """Check every file of a bundle, and that its report follows from its records. Nothing in it is run."""
    digest, problems = sha256_of(path), []
    if expect is not None and expect.strip().lower().removeprefix("sha256:") != digest:
        problems.append(f"the bundle has the digest sha256:{digest}, not the expected one")
    with tempfile.TemporaryDirectory(prefix="postmoore-") as temporary:
        try:
            folder = unpack(path, Path(temporary) / "bundle", parse_whole(max_size, "B"))
            problems += changed_files(folder)
            manifest = read_manifest(folder, path)
            derivation = check_derivation(folder, manifest)
            problems += derivation.problems
            count = len(files_in(folder))
        except DamagedBundle as error:
            problems.append(error.cause)
    if problems:
        for problem in problems[:_MOST_LISTED]:
            print(printable(f"FAILED: {problem}"))
        tell(f"{path} does not verify: {len(problems)} problems.")
        sys.exit(1)
    print(f"All {count} files match their checksums.")
    if derivation.is_complete:
        print("The report's tables, findings and verdicts follow from the records.")
        print("Charts and the PDF are checked by checksum only.")
    else:
        print(
            printable(
                f"Other code made the report (postmoore {manifest.postmoore}), so only its single numbers were checked"
            )
        )
        print("against the records, not its ratios and verdicts. `postmoore report BUNDLE` makes those anew.")
    if expect is None:
        print("This shows consistency only, which anyone can produce. Ask the sender for the digest, and use --expect.")
    else:
        print(
            "It is the bundle that the digest names. That shows consistency and origin, not that the records are true."
        )
