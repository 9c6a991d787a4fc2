# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""kmetric report job, on jobs whose answers are known."""

import pytest

from support.reports import by, pick
from support.stores import F64, T0, Counter, Gauge

KIB, MIB, GIB = 2**10, 2**20, 2**30
START, END = T0 + 100, T0 + 200


def plant_node(feed, node, gib, job=42, oom_at=None):
    """A node that uses `gib` in the job and 1 outside it, and writes one checkpoint."""
    user = idle = written = 0
    for time in range(T0, T0 + 301, 10):
        runs, worked = START <= time <= END, START < time <= END
        user, idle = user + 750 * worked, idle + (250 if worked else 1000)
        written += 100 * MIB * gib * (time == START + 50) + MIB * (not worked)
        details = {"node": node, "job": job * runs}
        feed.put("meminfo", time, {Gauge("MemTotal", "kB"): 16 * MIB,
                                   Gauge("MemAvailable", "kB"): (16 - (gib if runs else 1)) * MIB},
                 **details)
        times = {Counter("user", "cs"): user, Counter("system", "cs"): 0,
                 Counter("idle", "cs"): idle}
        feed.put("cpu", time, {"cpu": times, "cpu0": dict.fromkeys(times, time)}, **details)
        feed.put("lustre", time, {name: {Counter("write_bytes", "B"): written // 2}
                                  for name in ("home", "scratch")}, **details)
        feed.put("vmstat", time, {Counter("oom_kill"): 3 + (time >= (oom_at or T0 + 250))},
                 **details)


@pytest.fixture
def planted(reports):
    with reports.feed() as feed:
        plant_node(feed, "n1", 2)
        plant_node(feed, "n2", 2)
        plant_node(feed, "n10", 8, oom_at=END)
        plant_node(feed, "other", 15, job=43, oom_at=END)
    return reports


def test_means_imbalance_totals_and_the_oom_kill(planted):
    report = planted.json("job", 42)
    assert pick([report["facts"]], "start", "end", "nodes", "node_list", "oom_kills") == \
        [(START, END, 3, "n[1-2,10]", 1)]
    summary = by(report["summary"], "quantity")
    assert summary["memory"] == {
        "quantity": "memory", "mean": 4 * GIB, "lowest": 2 * GIB, "highest": 8 * GIB,
        "highest_node": "n10", "imbalance": 100, "peak": 8 * GIB, "total": None}
    assert pick([summary["cpu"]], "mean", "imbalance") == [(75, 0)]
    assert pick([summary["lustre_written"]], "mean", "peak", "total") == \
        [(4 * MIB, 80 * MIB, 1200 * MIB)]
    assert report["oom"] == [{"time": END, "node": "n10", "kills": 1}]
    assert pick(report["nodes"], "node", "memory_before", "memory_peak", "memory_after") == \
        [("n1", GIB, 2 * GIB, GIB), ("n2", GIB, 2 * GIB, GIB), ("n10", GIB, 8 * GIB, GIB)]
    assert "the time of the job: job, infiniband, netdev, nfsmount, diskstats." in \
        " ".join(report["notes"])


def test_the_series_has_margins_and_shows_the_checkpoint(planted):
    def series(**options):
        rows = planted.json("job", 42, table="series", nodes="n10", **options)["series"]
        return {row["time"]: row["value"] for row in rows if row["quantity"] == "lustre_written"}

    written = series()
    assert list(written) == list(range(START - 30, END + 31, 10))
    assert [time for time, rate in written.items() if rate > MIB] == [START + 50]
    assert list(series(margin="1m")) == list(range(START - 60, END + 61, 10))
    assert list(series(since=START + 50, until=START + 60)) == [START + 50, START + 60]


def test_the_plot_has_titles_units_and_the_kill(planted):
    texts = planted.plot("job", 42)
    assert {"Job 42", "Memory in use", "GiB", "CPU busy", "%", "Lustre, written", "MiB/s", "n10",
            "Time, from 2023-11-14 (UTC)", "22:15:00"} <= set(texts)
    assert any(text.endswith("OOM kill on n10") for text in texts)


def test_accounting_alone_places_a_job(reports):
    with reports.feed() as feed:
        plant_node(feed, "n1", 6, job=0)
    reports.account((7, START, END, ["n1", "n5"], {"name": "wrf", "state": "COMPLETED"}),
                    (8, None, None, ["n1"]), (9, T0 - 9000, T0 - 8000, ["n1"]))
    report = reports.json("job", 7)
    assert (report["title"], report["facts"]["state"]) == ("Job 7: wrf", "COMPLETED")
    assert pick(report["nodes"], "node", "memory") == [("n1", 6 * GIB), ("n5", None)]
    assert "There are no samples of 1 of the job's nodes, such as n5." in report["notes"]
    assert "job 8 has not started" in reports.error("job", 8)
    assert reports.json("job", 9, html="old.html")["summary"] == []
    assert "nothing to plot" in reports.error("job", 9, plot="old.png")


def own(start, end, seconds, memory, kills):
    return {Gauge("start_time", "s", F64): start, Gauge("end_time", "s", F64): end,
            Counter("cpu_time", "us"): seconds * 10**6, Gauge("memory_current", "B"): memory,
            Gauge("memory_peak", "B"): 2 * memory, Counter("oom_kills"): kills}


def test_jobs_that_share_a_node_have_their_own_figures(reports):
    with reports.feed() as feed:
        for step in range(8):
            rows = {"5": own(T0 - 0.5, None, 3 * step, GIB, 0)}
            if step <= 4:
                rows["6"] = own(T0 - 0.25, T0 + 3.5 if step == 4 else None, step, MIB, step // 4)
            if step == 6:
                rows["7"] = own(T0 + 5.25, T0 + 5.5, 1, KIB, 2)
            feed.put("job", T0 + step, rows)
    keys = "start", "end", "cpu_time", "memory_peak", "oom_kills"
    running, killed, brief = (reports.json("job", job) for job in (5, 6, 7))
    assert pick([running["facts"], killed["facts"], brief["facts"]], *keys) == [
        (T0 - 0.5, T0 + 7, 21, 2 * GIB, 0), (T0 - 0.25, T0 + 3.5, 4, 2 * MIB, 1),
        (T0 + 5.25, T0 + 5.5, 1, 2 * KIB, 2)]
    assert pick(running["summary"], "quantity", "mean") == [("job_memory", GIB), ("job_cpu", 3)]
    assert pick(killed["summary"], "quantity", "mean") == [("job_memory", MIB), ("job_cpu", 1)]
    assert killed["oom"] == [{"time": T0 + 4, "node": "n1", "kills": 1}]
    assert "The job's own memory" in reports.plot("job", 7)


def test_an_early_kill_and_a_node_that_fell_silent_count(reports):
    with reports.feed() as feed:
        for step in range(20):
            for node in ["n1", "n2", "n3"][:3 if step < 5 else 2]:
                kills = (node == "n2") * (step >= 3)
                feed.put("job", T0 + 60 * step, {"5": own(T0, None, step, GIB, kills)}, node=node)
    report = reports.json("job", 5)
    assert pick([report["facts"]], "cpu_time", "oom_kills") == [(19 + 19 + 4, 1)]
    assert report["oom"] == [{"time": T0 + 180, "node": "n2", "kills": 1}]


def test_a_pbs_array_and_each_of_its_members(reports):
    members = {"9[0]": ("n1", 0, 4), "9[1]": ("n1", 2, 6), "9[2]": ("n2", 1, 3),
               "9[10]": ("n1", 30, 40), "90": ("n2", 0, 40)}
    with reports.feed() as feed:
        for step in range(41):
            for node in "n1", "n2":
                rows = {label: own(T0 + 60 * first, T0 + 60 * last if step == last else None,
                                   step - first, GIB, int(label == "9[2]" and step >= 2))
                        for label, (where, first, last) in members.items()
                        if where == node and first <= step <= last}
                if rows:
                    feed.put("job", T0 + 60 * step, rows, node=node)
    keys = "start", "end", "node_list", "cpu_time", "oom_kills"
    for name in 9, "9[]", "9[].pbs01":
        whole = reports.json("job", name)
        assert pick([whole["facts"]], *keys, "subjobs") == [(T0, T0 + 2400, "n[1-2]", 20, 1, 4)]
    assert by(whole["summary"], "quantity")["job_memory"]["peak"] == 2 * GIB
    one = reports.json("job", "9[2].pbs01")
    assert pick([one["facts"]], *keys) == [(T0 + 60, T0 + 180, "n2", 2, 1)]
    assert one["title"] == "Job 9[2]"
    assert one["oom"] == [{"time": T0 + 120, "node": "n2", "kills": 1}]
    assert pick([reports.json("job", "9[1]")["facts"]], *keys) == [(T0 + 120, T0 + 360, "n1", 4, 0)]
    assert "job 9 has no member 9[3]" in reports.error("job", "9[3]")
    assert "members apart" in reports.error("mpi", "9[1]")


def test_a_running_job_is_reported_to_its_last_sample(reports):
    with reports.feed() as feed:
        for step in range(20):
            feed.put("meminfo", T0 + step, {Gauge("Active", "kB"): step}, job=3)
            feed.commit()
        report = reports.json("job", 3)
    assert (report["facts"]["end"], report["summary"][0]["peak"]) == (T0 + 19, 19 * KIB)


def test_a_large_job_has_three_lines(reports):
    with reports.feed() as feed:
        for step in range(2):
            for node in range(301):
                feed.put("meminfo", T0 + step, {Gauge("Active", "kB"): node}, node=f"n{node}",
                         job=1)
    series = reports.json("job", 1, table="series")["series"]
    assert {(row["statistic"], round(row["value"])) for row in series} == \
        {("lowest", 0), ("mean", 150 * KIB), ("highest", 300 * KIB)}
    assert "highest node" in reports.plot("job", 1)


def test_errors_name_the_cause(planted):
    assert "has no job '44'; the nearest are 42, 43" in planted.error("job", 44)
    assert "no node of job 42 matches 'other'" in planted.error("job", 42, nodes="other")
    assert "ran from 2023-11-14 22:15:00 to 2023-11-14 22:16:40" in \
        planted.error("job", 42, since="-1h")
