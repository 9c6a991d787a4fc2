# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The reports on a whole cluster: outliers, links and workload."""

import pytest

from support.reports import by, pick
from support.stores import F64, T0, TEXT, Counter, Gauge

GIB, HOUR = 2**30, 3600


def test_outliers_high_low_and_brief(reports):
    with reports.feed() as feed:
        for step in range(100):
            for node in range(12):
                value = {3: 300, 4: 10}.get(node, 98 + node % 5) + 200 * ((node, step) == (7, 60))
                feed.put("s", T0 + step, {"m": value}, node=f"n{node}", job=100 + node)
    report = reports.json("outliers", "s.m")
    assert sorted(pick(report["nodes"], "node", "reason", "mean", "peak", "peak_job")) == [
        ("n3", "high mean", 300, 300, 103), ("n4", "low mean", 10, 10, 104),
        ("n7", "high peak", 102, 300, 107)]
    assert by(report["nodes"], "node")["n7"]["peak_time"] == T0 + 60
    assert sorted(pick(report["jobs"], "job", "peak_node")) == \
        [(103, "n3"), (104, "n4"), (107, "n7")]
    assert {"s.m by node: 3 of 12 stand out", "n3", "103"} <= set(reports.plot("outliers", "m"))


def test_small_differences_are_no_outliers_but_one_count_among_zeros_is(reports):
    with reports.feed() as feed:
        for step in range(2):
            for node in range(8):
                feed.put("s", T0 + step, {"total": 10**6 - 4 * (node == 2), "same": 0,
                                          Counter("errors"): step * (node == 5)}, node=f"n{node}")
    assert reports.json("outliers", "total")["nodes"] == []
    assert "s.same by node: 0 of 8 stand out" in reports.plot("outliers", "same")
    assert pick(reports.json("outliers", "errors")["nodes"], "node") == [("n5",)]


def test_outlying_jobs_come_from_accounting_when_samples_name_none(reports):
    with reports.feed() as feed:
        for step in range(61):
            feed.put("s", T0 + step, {"m": 90 if 20 < step <= 30 else 5}, job=None)
    reports.account(*[(job, T0 + 10 * job - 10, T0 + 10 * job, ["n1"], {"user": f"u{job}"})
                      for job in range(1, 7)])
    assert pick(reports.json("outliers", "m")["jobs"], "job", "user", "mean") == [(3, "u3", 90)]


def test_outliers_of_the_job_set_are_its_rows(reports):
    with reports.feed() as feed:
        for step in range(2):
            feed.put("job", T0 + step, {str(job): {"memory": 900 if job == 4 else 10}
                                        for job in range(1, 7)})
    assert pick(reports.json("outliers", "job.memory")["jobs"], "job", "mean") == [(4, 900)]


def port(sent, received, wait, rate, state=4):
    return {Counter("port_xmit_data", "B"): sent, Counter("port_rcv_data", "B"): received,
            Counter("port_xmit_wait", "ticks"): wait, Gauge("rate", "Gb/s", F64): rate,
            "state": state}


def test_links(reports):
    second = 10**9 // 8  # bytes at 1 Gb/s
    with reports.feed() as feed:
        for step, burst in enumerate([0, 10, 100, 110]):
            ports = {"a/1": port(burst * second, 0, 300 * (step > 1), 100.0),
                     "a/2": port(0, 10 * step * second, 0, 50.0),
                     "a/3": port(0, 0, 0, 10.0, state=1)}
            for name, row in ports.items():
                row.update({Gauge("switch", type=TEXT): "leaf", Gauge("peer", type=TEXT): name[-1]})
            feed.put("switchport", T0 + step, ports, node="svc")
            feed.put("infiniband", T0 + step, {"mlx5_0/1": port(step * second, 0, None, 100.0)})
    report = reports.json("links")
    assert pick([report["facts"]], "set", "ports", "ports_ever_over_half", "peak_utilisation") == \
        [("switchport", 2, 1, 90)]
    assert report["facts"]["mean_utilisation"] == pytest.approx((110 / 3 + 20) / 2)
    assert pick(report["busiest"], "port", "peer", "peak", "peak_time") == \
        [("a/1", "1", 90, T0 + 2), ("a/2", "2", 20, T0 + 1)]
    assert pick(report["stalled"], "port", "peak_wait", "mean_wait") == [("a/1", 300, 100)]
    assert pick(reports.json("links", table="series")["series"], "max", "mean", "max_wait") == \
        [(20, 15, 0), (90, 55, 300), (20, 15, 0)]
    assert reports.json("links", instance="*/2")["facts"]["peak_utilisation"] == 20
    assert {"Share of the link rate (%)", "Waiting to transmit (ticks/s)", "maximum", "mean"} <= \
        set(reports.plot("links"))

    nodes = reports.json("links", "infiniband")
    assert nodes == reports.json("links", nodes="n1")
    assert nodes["facts"]["peak_utilisation"] == 1 and "No stalls are known" in nodes["notes"][0]
    assert "no set lustre with" in reports.error("links", "lustre")


@pytest.fixture
def workload(reports):
    """Six jobs of 1 node, one of 3 and one of 4: 6, 6 and 8 node-hours."""
    with reports.feed() as feed:
        for step in range(13):
            for node, gib in (("n1", 1.5 if step <= 6 else 3), ("n7", 12)):
                feed.put("meminfo", T0 + step * HOUR // 2,
                         {Gauge("Active", "kB"): int(gib * 2**20)}, node=node)
    reports.account(*[(job, T0 + (job - 1) * HOUR, T0 + job * HOUR, ["n1"]) for job in range(1, 7)],
                    (7, T0, T0 + 2 * HOUR, ["n2", "n3", "n4"]),
                    (8, T0 + HOUR, T0 + 3 * HOUR, ["n5", "n6", "n7", "n8"]),
                    (9, None, None, ["n9"]))
    return reports


def test_workload_by_size_power_of_two_and_memory(workload):
    report = workload.json("workload")
    assert pick([report["facts"]], "jobs", "node_hours", "size_with_most_jobs",
                "size_with_most_hours") == [(8, 20, 1, 4)]
    assert pick(report["classes"], "from", "to", "job_share", "hour_share", "most_memory") == \
        [(1, 1, 75, 30, 3 * GIB), (3, 4, 25, 70, 12 * GIB)]
    assert pick(report["powers"], "kind", "sizes", "job_share", "hour_share") == \
        [("power of two", 2, 87.5, 70), ("other", 1, 12.5, 30)]
    assert pick(report["memory"], "memory_up_to", "jobs", "node_hours") == \
        [(2 * GIB, 3, 3), (4 * GIB, 3, 3), (8 * GIB, 0, 0), (16 * GIB, 1, 8)]
    assert report["notes"] == ["The memory of 1 of the 8 jobs is unknown: no sample shows it."]
    assert pick(workload.json("workload", table="sizes")["sizes"], "nodes", "hours_up_to") == \
        [(1, 30), (3, 60), (4, 100)]
    assert {"Workload: 8 jobs, 20.0 node-hours", "Job size (nodes)", "Memory of a node (GiB)"} <= \
        set(workload.plot("workload"))


def test_workload_counts_only_the_time_and_nodes_asked_for(workload):
    def totals(**options):
        return pick([workload.json("workload", **options)["facts"]], "jobs", "node_hours")[0]

    assert totals(since=T0 + 2 * HOUR, until=T0 + 4 * HOUR) == (3, 6)
    assert totals(nodes="n[3-5]") == (2, 14)
    assert workload.json("workload", memory=False)["memory"] == []
    assert "ran in that time" in workload.error("workload", since="-1h")


def test_a_simulated_cluster_through_every_report(reports):
    reports.simulate("-n", 128, "-t", 32)
    job = reports.json("job", 4242)
    assert pick(job["oom"], "node") == [("node00017",)] and job["facts"]["nodes"] == 64
    assert by(job["summary"], "quantity")["memory"]["highest_node"] == "node00017"
    assert reports.json("outliers", "lustre.open")["nodes"][0]["node"] == "node00080"
    assert reports.json("links")["facts"]["ports"] == 128
    assert reports.json("workload")["facts"]["size_with_most_hours"] == 64
