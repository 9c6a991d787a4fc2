# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Reports read the tables behind the views, and any number of daily files as if they were one."""

import contextlib
import os
import random
import resource
import shutil
import sqlite3
import subprocess

import pytest

from support.reports import by, pick
from support.stores import BUILD, F64, T0, TEXT, Counter, Feed, Gauge, query

DAYS = "2023-11-14", "2023-11-15", "2023-11-16"
NODES = [f"n{number}" for number in range(6)]


def put_node(feed, node, step, is_newer):
    """Job 42 has n0 to n2 from step 3 to 26. Newer kernels have one more metric, in front."""
    rank, time = int(node[1:]), T0 + 10 * step
    job = (42 if rank < 3 else 50 + step // 4) * (3 <= step <= 26)
    details = dict(node=node, job=job, generation=step + 1)
    feed.put("meminfo", time, {**({"Zswap": 1} if is_newer else {}),
                               Gauge("Active", "kB"): (1 + 50 * (rank == 1)) * (100 + step)},
             **details)
    port = {Counter("port_xmit_data", "B"): (rank + 1) * step**2 * 10**7,
            Gauge("rate", "Gb/s", F64): 100.0, Gauge("switch", type=TEXT): "leaf",
            Gauge("peer", type=TEXT): f"peer{step}"}
    feed.put("infiniband", time, {"mlx5_0/1": port}, **details)
    if job:
        feed.put("job", time, {str(job): {Counter("cpu_time", "us"): step * 10**6,
                                          Counter("oom_kills"): int(step >= 10 and rank == 1)}},
                 **details)
    if rank == 0:
        feed.put("app:solver", time, {Counter("steps"): step**2}, uid=7, **details)


@pytest.fixture
def days(reports):
    """The same samples in whole.db and in three daily files. Those of n2 arrive two steps late."""
    with contextlib.ExitStack() as stack:
        whole, *feeds = (stack.enter_context(Feed(f"sqlite:{reports.lab.path(name)}"))
                         for name in ["whole.db", *(f"planted-{day}.db" for day in DAYS)])
        for step in range(30):
            for node in NODES:
                day = min((step + 2 * (node == "n2")) // 10, 2)
                put_node(whole, node, step, day > 0)
                put_node(feeds[day], node, step, day > 0)
    return reports


def every_report():
    return [["job", 42], ["job", 42, "--table", "series"], ["links"], ["workload"],
            ["heatmap", "port_xmit_data", "--table", "cells"], ["heatmap", "app.solver.steps"],
            ["outliers", "Active"], ["outliers", "job.cpu_time"],
            ["workload", "--since", T0 + 215], ["links", "--until", T0 + 100, "--nodes", "n2"]]


def require_same(reports, nr_files):
    for words in every_report():
        found = reports.json(*words)
        assert found["facts"].pop("files") == nr_files
        assert found == reports.json(*words, db="whole.db"), words


def test_daily_files_give_what_one_file_would(days):
    days.lab.path("planted-2023-11-17.db").touch()
    require_same(days, 3)
    report = days.json("job", 42)
    assert pick([report["facts"]], "start", "end", "oom_kills") == [(T0 + 30, T0 + 260, 1)]
    assert by(report["summary"], "quantity")["ib_sent"]["total"] == \
        pytest.approx(6 * (26**2 - 3**2) * 10**7)
    assert days.json("job", 42, db=f"planted-{DAYS[1]}.db", nodes="n0")["facts"]["start"] == T0 + 80
    assert "has no job '41'; the nearest are 42, 50, 51" in days.error("job", 41)
    assert "they run from 2023-11-14 22:13:20 to 2023-11-14 22:18:10" in \
        days.error("heatmap", "Active", since="-1h")
    assert "would overwrite" in days.error("links", html=f"planted-{DAYS[0]}.db", status=2)


def test_a_copy_among_the_files_counts_once(days):
    shutil.copy(days.lab.path("whole.db"), days.db)
    require_same(days, 4)


def test_a_snapshot_at_a_file_s_first_sample_has_rates(days):
    days.lab.path("places").write_text("n0 0 0 0\n")
    found = days.json("heatmap", "port_xmit_data", coordinates="places", at=T0 + 200)
    assert pick(found["snapshot"], "node", "value") == [("n0", (20**2 - 19**2) * 10**6)]


def test_accounting_beside_the_daily_files(days):
    days.account((42, T0 + 25, T0 + 265, NODES[:3], {"label": "40_2", "name": "wrf"}),
                 (50, T0 + 25, None, NODES[3:]))
    report = days.json("job", "40_2")
    assert (report["title"], report["facts"]["start"]) == ("Job 40_2: wrf", T0 + 25)
    assert report["facts"]["cpu_time"] == 3 * 26
    # Job 50 was running when sacct was asked, and was last seen long before this.
    assert days.json("workload", since=T0 + 245)["facts"]["jobs"] == 2


def test_a_damaged_day_is_named(days):
    days.lab.path(f"planted-{DAYS[1]}.db").write_text("damaged" * 100)
    assert f"planted-{DAYS[1]}.db: file is not a database" in days.error("links")


def test_days_before_the_report_s_time_stay_closed(days):
    old = days.lab.path("planted-2023-11-01.db")
    old.write_text("damaged" * 100)
    os.utime(old, (T0 - 100000, T0 - 100000))
    assert days.json("job", 42)["facts"]["start"] == T0 + 30
    assert days.json("outliers", "Active", since=T0)["facts"]["nodes"] == 6
    assert "job 42 has no MPI profile" in days.error("mpi", 42)
    assert "not a database" in days.error("outliers", "Active")


def test_many_days_outside_the_report_s_time_are_not_all_in_memory_at_once(reports):
    reports.simulate("-n", 3000, "-t", 3, "-s", "job")
    model = reports.db.rename(reports.lab.path("model.db"))
    for day in range(56):
        path = reports.lab.path(f"planted-2026-{1 + day // 28:02}-{1 + day % 28:02}.db")
        with contextlib.closing(sqlite3.connect(shutil.copy(model, path))) as db:
            db.executescript(f"PRAGMA synchronous = OFF; UPDATE _ticks_1 SET time = time + {day}e3;"
                             f"UPDATE _samples_1 SET time = time + {day}e3")
        os.utime(path, (1767400000, 1767400000))
    result = subprocess.run(
        [BUILD / "bin/kmetric-report", "heatmap", "memory_peak", "--db", reports.db,
         "--since", "2026-04-01"], capture_output=True, text=True, check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (24 << 20,) * 2))
    assert "has no values in that time; they run from" in result.stderr


def test_no_rate_spans_a_day_that_is_gone(reports):
    for day in 0, 2:
        with Feed(f"sqlite:{reports.lab.path(f'planted-{DAYS[day]}.db')}") as feed:
            for step in range(3):
                feed.put("s", T0 + 86400 * day + step, {Counter("c", wrap_bits=8): 50 * day + step})
    assert pick(reports.json("heatmap", "c")["nodes"], "peak", "mean") == [(1, 1)]


def wander(rng, value, top):
    """A counter's next value: it rises and wraps, dips, starts again, sticks or goes missing."""
    return rng.choices([(value + rng.randrange(top // 3)) % (top + 1), value + (value < top), value,
                        value - value // 17, value - value // 15, 3, top, None],
                       [6, 2, 1, 1, 1, 1, 2, 1])[0]


def test_rates_are_those_of_the_views(reports):
    rng = random.Random(1)
    tops = {Counter("narrow", wrap_bits=16): 2**16 - 1, Counter("wide"): 2**64 - 1,
            Counter("plain"): 2**40}
    last = {}
    with reports.feed() as feed:
        for step in range(150):
            for node in rng.sample(NODES, len(NODES)):
                rows = {label: {metric: wander(rng, last.get((node, label, metric)) or 0, top)
                                for metric, top in tops.items()}
                        for label in rng.sample("abc", rng.choice([3, 3, 3, 2, 1]))}
                last.update({(node, label, metric): value for label, row in rows.items()
                             for metric, value in row.items()})
                if rng.random() < 0.9:
                    feed.put("s", T0 + step, rows, node=node, incarnation=1 + step // 60,
                             gap=("overrun", 1, T0 + step - 1) if rng.random() < 0.1 else None)
    for metric in tops:
        cells = reports.json("heatmap", metric.name, instance="[ab]", table="cells",
                             since=T0 + 5)["cells"]
        expected = query(reports.db, f"SELECT time, node, sum({metric.name}) AS rate FROM s_rate "
                         "WHERE instance != 'c' AND time >= ? GROUP BY 1, 2 HAVING rate NOT NULL",
                         T0 + 5)
        assert len(expected) > 400
        assert {(cell["time"], cell["first_node"]): cell["value"] for cell in cells
                if cell["value"] is not None} == \
            pytest.approx({(time, node): rate for time, node, rate in expected}, rel=1e-12)


@pytest.mark.parametrize("offset", [0, 0.001], ids=["shared ticks", "free-running"])
def test_a_few_nodes_among_many_are_all_found(reports, offset):
    with reports.feed() as feed:
        for step in range(4):
            for node in range(60):
                if (node + step) % 7:
                    feed.put("s", T0 + step + node * offset, {"v": node + 100 * step},
                             node=f"n{node}")
    for chosen in [1], [59], [0, 1, 2, 30, 33, 52], range(0, 60, 6):
        rows = reports.json("heatmap", "v", nodes=",".join(f"n{node}" for node in chosen))["nodes"]
        values = {node: [node + 100 * step for step in range(4) if (node + step) % 7]
                  for node in chosen}
        assert {row["node"]: row["mean"] for row in rows} == \
            pytest.approx({f"n{node}": sum(each) / len(each) for node, each in values.items()})


def test_links_of_imported_history(reports):
    with Feed(f"import:{reports.db}") as feed:
        for step in range(3):
            put_node(feed, "n5", step, False)
    assert reports.json("links")["facts"]["peak_utilisation"] == pytest.approx(0.144)


def test_a_sample_that_was_imported_in_pieces_is_one(reports):
    for pieces in {"eth0": 100}, {"eth1": 30}:
        with Feed(f"import:{reports.db}") as feed:
            for step in range(4):
                for node in "n1", "n2":
                    feed.put("s", T0 + step, {name: {Counter("sent"): size * step, "level": size}
                                              for name, size in pieces.items()}, node=node)
    for metric, want in ("sent", 130), ("level", 100):
        assert pick(reports.json("heatmap", metric)["nodes"], "peak", "mean") == [(want, want)] * 2


def test_a_job_has_the_nodes_that_were_seen_only_on_other_days(reports):
    for day, nodes in enumerate([NODES[:2], NODES[:1], NODES[::2]]):
        with Feed(f"sqlite:{reports.lab.path(f'planted-{DAYS[day]}.db')}") as feed:
            for step in range(4):
                for node in nodes:
                    feed.put("s", T0 + 86400 * day + 21600 * step, {"v": 1}, node=node, job=42)
    sizes = reports.json("workload", since=T0 + 90000, until=T0 + 120000, table="sizes")["sizes"]
    assert pick(sizes, "nodes") == [(4,)]
