"""What a study says about a vendor's table."""

from typing import Annotated

from postmoore.core.models import AnyCase, InputFile, OneOrMore, Params
from postmoore.core.tables.cells import DecimalMark

Headings = Annotated[tuple[str, ...], OneOrMore]


class ImportParams(Params):
    file: InputFile
    """A CSV or xlsx table with a row of headings. Units stand in the headings, in a row below them or in the cells."""
    sheet: str | None = None
    """The workbook's sheet, where it has several."""
    by: Headings = ()
    """The columns of numbers that say what was run. Without it, those named like nodes, ranks, threads or size."""
    target_columns: Headings = ()
    """In a table with a column for each target and a row for each metric, those columns."""
    higher: Headings = ()
    """The figures for which higher is better, besides rates."""
    lower: Headings = ()
    """The figures for which lower is better, besides times, energy and power."""
    units: dict[str, str] = {}
    """Units that the table does not give, by column."""
    decimal: Annotated[DecimalMark, AnyCase] | None = None
    """The decimal mark, where the numbers could be read both ways."""
    benchmark: str | None = None
    """Results under the same name are compared, also with those of `command`."""
