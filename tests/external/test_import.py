import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from postmoore.core.errors import InputError
from postmoore.core.models import validate
from postmoore.external.import_.params import ImportParams
from postmoore.external.import_.reader import read_table
from support import environment, postmoore, records_in, rows_of, shown_in, write

RIGHT = [
    ({"nodes": 1}, {"latency_s": 1.5e-6, "bandwidth_bytes_per_s": 1200.5e6}),
    ({"nodes": 16}, {"latency_s": 12e-6, "bandwidth_bytes_per_s": 950e6}),
]


def table_in(path, **params):
    return read_table(validate(ImportParams, {"file": str(path)} | params))


def rows_in(path, **params):
    return [(line.settings, line.figures) for line in table_in(path, **params).lines]


@pytest.mark.parametrize(
    "text",
    [
        "Nodes,Latency (us),Bandwidth (MB/s)\n1,1.5,1200.5\n16,12,950\n",
        "Offer\r\n\r\nNODES;Latency [µs];Bandwidth in MB/s\r\n1;1,5;1.200,5\r\n;;\r\n16;12;950\r\n\r\n* typical\r\n",
        "Nodes\tLatency\tBandwidth\n\tus\tMB/s\n1\t1.5\t1,200.5\n16\t12\t950\n",
        "Nodes,Latency,Bandwidth\n1,1500 ns,1.2005GB/s\n16,0.012 ms,7.6 Gbit/s\n",
        "Nodes,Latency (us),Bandwidth (MB/s)\n1,1.5,1200.5\n16,12,950\nTotal,13.5,2150.5\n",
        "nodes,latency_us,bandwidth_MB_s\n1,1.5,1200.5\n16,12,950\n",
        "nodes,latency_s,bandwidth_bytes_per_s\n1,1.5e-6,1200.5e6\n16,12e-6,950e6\n",
        "Nodes,Metric,Value,Unit\n1,Latency,1.5,us\n1,Bandwidth,1200.5,MB/s\n16,Latency,12,us\n16,Bandwidth,0.95,GB/s\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_tables_as_vendors_write_them_read_the_same(tmp_path, text, encoding):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    assert rows_in(tmp_path / "t.csv") == RIGHT


def test_names_never_promise_a_unit_that_the_table_lacks(tmp_path):
    text = "Size (KiB),Vendor's,Rate (ns/day),Time (avg),Images/s,HPL GFLOPS,Status\n4,1,2,3,4,5,good\n"
    table = table_in(write(tmp_path / "t.csv", text), higher="Rate")
    assert table.lines[0].settings == {"size_bytes": 4096, "status_value": "good"}
    assert {name: (metric.unit, metric.better) for name, metric in table.metrics.items()} == {
        "vendor_s_value": ("", None),
        "rate": ("ns/day", "higher"),
        "time_avg": ("", None),
        "images_per_s": ("/s", "higher"),
        "hpl_flop_per_s": ("FLOP/s", "higher"),
    }


def test_ratios_clock_times_and_grouped_headings(tmp_path):
    text = ",HPL,,STREAM,,,\nNodes,Time (h:mm:ss),GFLOPS/W,Time (h:mm:ss),Energy (kWh),Latency at 1 GB\n"
    text += "1,1:02:03,50,0:00:09,2,3"
    table = table_in(write(tmp_path / "t.csv", text))
    assert {name: (table.lines[0].figures[name], m.unit, m.better) for name, m in table.metrics.items()} == {
        "hpl_time_s": (3723, "s", "lower"),
        "hpl_gflops_per_w": (50, "/W", "higher"),
        "stream_time_s": (9, "s", "lower"),
        "stream_energy_j": (7.2e6, "J", "lower"),
        "stream_latency_at_1_gb": (3, "", None),
    }


def test_a_column_for_each_vendor_and_a_row_without_a_figure(tmp_path):
    text = "Benchmark,Nodes,Unit,Vendor A,Vendor B\nHPL,1,TFLOP/s,4,3\nHPL,2,TFLOP/s,8,n/a\n"
    lines = table_in(write(tmp_path / "t.csv", text), target_columns=["vendor-a", "vendor-b"]).lines
    assert [(line.target, line.settings["nodes"], line.figures.get("hpl_flop_per_s")) for line in lines] == [
        ("Vendor A", 1, 4e12),
        ("Vendor B", 1, 3e12),
        ("Vendor A", 2, 8e12),
        ("Vendor B", 2, None),
    ]


@pytest.mark.parametrize(
    ("fill", "outcome"),
    [
        (lambda sheet, style: sheet.write_formula("B2", "=A2*900"), "has no saved value"),
        (lambda sheet, style: sheet.write_rich_string("B2", "8.2", style({"font_script": 1}), "1"), "raised character"),
        (lambda sheet, style: sheet.write("B2", 410000, style({"num_format": "#,##0,"})), "shows thousands"),
        (lambda sheet, style: sheet.write("B2", 4100, style({"num_format": '#,##0 "kW"'})), {"figure_w": 4.1e6}),
        (lambda sheet, style: sheet.write("B2", 1.25, style({"num_format": "[h]:mm:ss"})), {"figure_s": 108000}),
    ],
)
def test_a_cell_never_reads_otherwise_than_it_shows(tmp_path, fill, outcome):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["Nodes", "Figure"])
        sheet.write("A2", 1)
        fill(sheet, book.add_format)
    if isinstance(outcome, dict):
        assert rows_in(tmp_path / "t.xlsx") == [({"nodes": 1}, outcome)]
    else:
        with pytest.raises(InputError, match=outcome):
            table_in(tmp_path / "t.xlsx")


def test_accents_survive_an_ascii_locale(tmp_path):
    file = write(tmp_path / "t.csv", "Nodes,Score,Note\n1,2,déjà\n")
    ascii_only = environment(LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    assert rows_of("import", file, "--results", tmp_path / "out", env=ascii_only)[0]["labels"]["note"] == "déjà"
    postmoore("import", file, env=ascii_only)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Nodes,Time (min)\n1,2\n", "minutes, or a minimum"),
        ('Nodes,Time (s)\n1,"1,200"\n', "decimal comma or a thousands separator"),
        ("Nodes,Time (s)\n1,2\n1,3\n", r":3: gives 'Time' again for the settings of line 2"),
        ("Nodes,Time (s)\n1,2\n2,<3\n4,5\n", r":3: '<3' in column 'Time \(s\)' is not a number"),
        ("Nodes,Time\n1,2 ms\n2,3\n", "has no unit"),
        ("Nodes,Time (s)\n1,2\n2,3 GB\n", "is not in s"),
        ("Nodes;Power (W)\n1;900\n16;14.200\n", "decimal point or a thousands separator"),
        ("Nodes,Time (s)\n1,2:03\n2,1:01\n", "'2:03' in column"),
        ("1,2\n2,3\n", "no row of headings"),
    ],
)
def test_an_ambiguous_table_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        table_in(write(tmp_path / "t.csv", text))


def test_a_workbook_reads_as_a_person_sees_it(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet, other = book.add_worksheet("Offer"), book.add_worksheet("Errors")
        sheet.merge_range("B1:E1", "Offer 2027")
        sheet.write_row("B3", ["System", "Nodes", "Time (ms)", "Efficiency (%)"])
        sheet.merge_range("B4:B5", "=X", None)
        sheet.write_string("B4", "=X")
        sheet.write_row("C4", [1, 1.125, 100])
        sheet.write("C5", 2)
        sheet.write_formula("D5", "=D4/2", None, 0.5625)
        sheet.write("E5", 0.95, book.add_format({"num_format": "0%"}))
        other.write_column("A1", ["Time (s)", 1])
        other.write_formula("A3", "=1/0", None, "#DIV/0!")
    assert rows_in(tmp_path / "t.xlsx", sheet="offer") == [
        ({"system": "=X", "nodes": 1}, {"time_s": 1.125e-3, "efficiency": 1}),
        ({"system": "=X", "nodes": 2}, {"time_s": 0.5625e-3, "efficiency": 0.95}),
    ]
    for params, cause in (({}, "2 sheets with a table: Offer, Errors"), ({"sheet": "Errors"}, "A3 holds #DIV/0!")):
        with pytest.raises(InputError, match=cause):
            table_in(tmp_path / "t.xlsx", **params)


@given(st.lists(st.floats(allow_nan=False, min_value=-1e15, max_value=1e15), min_size=1, max_size=5))
def test_every_digit_survives(tmp_path, values):
    lines = ["Nodes,Score", *(f"{number},{value!r}" for number, value in enumerate(values))]
    assert [figures["score"] for _, figures in rows_in(write(tmp_path / "t.csv", "\n".join(lines)))] == values


def test_the_manuals_offers_are_judged_and_a_revision_shows_in_the_diff(tmp_path):
    table = shown_in("docs/own-benchmarks.md", "csv")
    write(tmp_path / "offers.csv", table)
    write(tmp_path / "study.yaml", shown_in("docs/own-benchmarks.md", "yaml", "kind: import"))
    assert "Requirement not met" in postmoore("run", "-o", "out", cwd=tmp_path, status=1).stderr
    records = records_in(tmp_path / "out")
    assert [(r["target"], r["origin"], r["metrics"]["hpl_flop_per_s"]) for r in records[1::2]] == [
        ("vendor-a", "imported", 61.5e12),
        ("vendor-b", "imported", 57.9e12),
    ]
    postmoore("verify", "out/bundle.zip", cwd=tmp_path)

    postmoore("import", "offers.csv", "--results", "before", cwd=tmp_path)
    write(tmp_path / "offers.csv", table.replace("61.5", "50"))
    postmoore("import", "offers.csv", "--results", "after", cwd=tmp_path)
    (change,) = (row for row in rows_of("diff", "before", "after", cwd=tmp_path, status=1) if "worse" in row.values())
    assert "vendor-a" in str(change)
