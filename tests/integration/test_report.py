# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What all reports share: options, errors, formats, and names that must stay text."""

import base64
import csv
import html.parser
import io
import subprocess

import pytest

from support.daemons import BIN, query, wait_for
from support.reports import pick
from support.stores import F64, T0, Counter, Gauge, raw


@pytest.fixture
def small(reports):
    with reports.feed() as feed:
        for step in range(10):
            for node in (1, 2, 10, 11, 12):
                feed.put("meminfo", T0 + 60 * step, {Gauge("Active", "kB"): 1024 * (node + step)},
                         node=f"n{node}")
        feed.put("numa", T0, {"MemFree": 1, "Dirty": 1})
        feed.put("other", T0, {"Dirty": 1, Gauge("word", type=4): "x"})
    return reports


def test_text_and_csv(small):
    assert small.run("heatmap", "Active", top=2).stdout.endswith(
        "The highest nodes\n"
        "  node    peak  peak time                mean\n"
        "  n12   21 MiB  2023-11-14 22:22:20  16.5 MiB\n"
        "  n11   20 MiB  2023-11-14 22:22:20  15.5 MiB\n")
    assert small.run("heatmap", "Active", top=1, csv=True).stdout == \
        f"node,peak,peak_time,mean\nn12,{21 << 20},{T0 + 540},{33 << 19}\n"


@pytest.mark.parametrize("nodes, count", [("n2", 1), ("n[1-2]", 2), ("n1*", 4)])
def test_times_and_nodes_select(small, nodes, count):
    small.lab.env["TZ"] = "XXX-2"
    facts = small.json("heatmap", "active", since="2023-11-15 00:15", until="2023-11-14T22:18:20Z",
                       nodes=nodes)["facts"]
    assert pick([facts], "since", "until", "nodes", "time_zone") == \
        [(T0 + 120, T0 + 300, count, "UTC+02:00")]
    assert {"00:16:00", "Time, from 2023-11-15 (UTC+02:00)"} <= \
        set(small.plot("heatmap", "Active", until=T0 + 240))


@pytest.mark.parametrize("words, status, message", [
    ("", 2, "say which report: job, heatmap, outliers, links, workload"),
    ("heat", 2, "there is no report 'heat'"),
    ("job", 2, "report job needs a JOB"),
    ("workload 7", 2, "takes no argument"),
    ("heatmap Active --since soon", 2, "'soon' is not a time"),
    ("heatmap Active --since -1h --until -2h", 2, "is after --until"),
    ("heatmap Active --plot x.pdf", 2, "neither .png nor .svg"),
    ("heatmap Active --html planted.db", 2, "would overwrite the database"),
    ("heatmap meminfo.Actve", 1, "no metric 'meminfo.Actve'; did you mean meminfo.Active?"),
    ("heatmap meminfo.MemFree", 1, "did you mean numa.MemFree?"),
    ("heatmap nothing.like_it", 1, "its sets are meminfo, numa, other"),
    ("heatmap Dirty", 1, "could be any of numa.Dirty, other.Dirty"),
    ("heatmap word", 1, "is text, not a number"),
    ("heatmap Active --since -1h", 1, "they run from 2023-11-14 22:13:20 to 2023-11-14 22:22:20"),
    ("outliers Active --nodes x1", 1, "matches 'x1'"),
    ("heatmap Active --instance a", 1, "one value for each node"),
    ("heatmap Active --table rows", 1, "no table 'rows', only nodes, cells"),
    ("heatmap Active --plot no/x.png", 1, "cannot write no/x.png: No such file"),
    ("job 1", 1, "has no jobs"),
    ("workload", 1, "has no jobs"),
    ("links", 1, "no set switchport or infiniband"),
])
def test_errors_name_the_cause(small, words, status, message):
    assert message in small.error(*words.split(), status=status)


def test_a_wrong_database_is_named_and_left_alone(reports):
    assert "say which database" in reports.error("links", db=None, status=2)
    assert "planted.db: No such file" in reports.error("links")
    assert not reports.db.exists()
    reports.lab.path("planted-2027-01-31.db").touch()
    assert "planted-2027-01-31.db is empty" in reports.error("links")
    reports.db.write_text("node,value\n" * 100)
    assert "not a database" in reports.error("links")
    assert reports.db.read_text() == "node,value\n" * 100


def test_without_gnuplot_there_are_still_tables(small):
    small.lab.env["PATH"] = "/nonexistent"
    small.lab.path("old.png").write_text("old")
    result = small.run("heatmap", "Active", plot="old.png", check=False)
    assert result.returncode == 1 and "plots need gnuplot" in result.stderr
    assert "n12" in result.stdout and small.lab.path("old.png").read_text() == "old"


def test_kmetric_itself_needs_no_sqlite():
    def libraries(program):
        return subprocess.run(["ldd", BIN / program], capture_output=True, text=True).stdout

    assert "sqlite" in libraries("kmetric-report") and "sqlite" not in libraries("kmetric")


def test_reports_run_while_the_aggregator_writes(lab, reports):
    nodes = lab.simulate(4, interval="50ms")
    lab.aggregator(producers=nodes.address, store=f"sqlite:{reports.db}", interval="50ms")
    wait_for(lambda: len(query(reports.db, "SELECT DISTINCT node FROM sim_rate")) == 4)
    [(metric,)] = query(reports.db, "SELECT metric FROM metrics WHERE kind = 'counter' LIMIT 1")
    first = reports.json("heatmap", f"sim.{metric}", since="-1h")["facts"]
    assert first["nodes"] == 4
    wait_for(lambda: reports.json("outliers", f"sim.{metric}")["facts"]["until"] > first["until"])


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.texts = set(), [], []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.sources += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


NAMES = {name: name for name in [
    "a\"b'c,d", "<script>x</script>", "`>ran`", "\".system('>ran').\"", "=1+1", "a_b^2{x}@y&z",
    "%s%n 5% \\n\\101", "nœud-1"]}
NAMES["a\nb\x1b[2J"] = "a\\x0ab\\x1b[2J"


@pytest.mark.parametrize("name", NAMES, ids=range(len(NAMES)))
def test_names_stay_text(reports, name):
    shown = NAMES[name]
    with reports.feed() as feed:
        for step in range(3):
            for node in (name, "n1", "n2", "n3", "n4"):
                hot, details = node == name, {"node": node, "job": 5 * (node == name)}
                feed.put(name, T0 + step, {name: {Gauge(name, "`>ran`"): 99 * hot}}, **details)
                feed.put("meminfo", T0 + step, {Gauge("Active", "kB"): 1}, **details)
                port = {Counter("port_xmit_data"): step * hot, Gauge("rate", "", F64): 1.0}
                feed.put("infiniband", T0 + step, {name: port}, **details)
    reports.account((5, T0, T0 + 2, [name], {"name": name, "user": name}))
    metric = f"{name}.{name}"

    for words, table in ((["job", 5], "nodes"), (["heatmap", metric], "nodes"),
                         (["outliers", metric], "nodes"), (["links"], "busiest")):
        assert reports.json(*words)[table][0]["node"] == name
        text = reports.run(*words).stdout
        assert f"\n  {shown}  " in text and "\x1b" not in text
        rows = list(csv.reader(io.StringIO(reports.run(*words, table=table, csv=True).stdout)))
        assert rows[1][0] == ("'" + shown if shown[0] == "=" else shown)
        assert {len(row) for row in rows} == {len(rows[0])}

    assert {f"Job 5: {shown}", shown} <= set(reports.plot("job", 5, html="job.html"))
    assert {f"{shown}.{shown} by node and time", shown, "`>ran`"} <= \
        set(reports.plot("heatmap", metric))
    assert reports.plot("outliers", metric).count(shown) >= 2
    assert not reports.lab.path("ran").exists()

    page = Page(reports.lab.path("job.html"))
    assert "script" not in page.tags and {f"Job 5: {shown}", shown} <= set(page.texts)
    [image] = page.sources
    assert base64.b64decode(image.removeprefix("data:image/png;base64,")).startswith(b"\x89PNG")


def test_a_file_name_and_a_character_reference_stay_text(reports):
    with reports.feed() as feed:
        feed.put("s", T0, {"m": 1}, node="&#x;")
    assert "\\x26#x;" in reports.plot("heatmap", "m")
    reports.run("heatmap", "m", plot="|`>ran`.png")
    assert reports.lab.path("|`>ran`.png").read_bytes().startswith(b"\x89PNG")
    assert not reports.lab.path("ran").exists()


def test_a_name_that_is_not_utf8(reports):
    with reports.feed() as feed:
        for node in (raw(b"a\xff"), "n1", "n2"):
            feed.put("meminfo", T0, {Gauge("Active", "kB"): 1}, node=node, job=int(node[0] == "a"))
    assert pick(reports.json("job", 1)["nodes"], "node", "memory") == [("a\\xff", 1024)]
    assert "a\\xff" in reports.plot("heatmap", "Active")
