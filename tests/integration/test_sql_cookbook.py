# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Runs each query of Documentation/sql.md in the stock shell, on planted data."""

import re
import subprocess

import pytest
from support.daemons import TOP
from support.stores import F64, T0, Counter, Feed, Gauge

QUERIES = dict(re.findall(r"\n\n([^\n]+):\n\n```sql\n(.*?)```",
                          (TOP / "Documentation/sql.md").read_text(), re.S))

ANSWERS = {
    "Peak memory of a job on each node": ["n1|102", "n2|202"],
    "One node's hour": [f"2023-11-14 22:13:{20 + step}|{900 - step}" for step in range(4)],
    "The nodes with the least free memory now": ["n2|797", "n1|897"],
    "How busy a job kept each node": ["n1|25.0", "n2|50.0"],
    "A job's network traffic, in MB/s for each minute": [f"{T0 - 20}|3.0"],
    "The busiest links of an hour": ["n2|mlx5_0/1|80.0", "n1|mlx5_0/1|40.0"],
    "Two sets side by side": [f"{T0 + step}|{100 + step}|25.0" for step in (1, 2, 3)],
    "A job's own memory on nodes that it shared. In the set `job`, the job is the `instance`": [
        "n1|12", "n2|22"],
    "A user's jobs, with their sizes": ["42|2|1"],
    "What an application published": [f"{T0 + 1}|0.5", f"{T0 + 2}|0.25"],
    "Nodes that have been silent for ten minutes": ["quiet"],
    "What was lost": ["quiet|meminfo|overrun|9|8"],
    "The unit and kind of a metric": ["meminfo|kB|gauge"],
}


def plant(feed, step, n):
    """Job 42 runs on n1 and n2 during steps 1 and 2."""
    job = 42 if step in (1, 2) else 0

    def put(name, values, **details):
        feed.put(name, T0 + step, values, node=f"n{n}", job=job, **details)

    put("meminfo", {Gauge("Active", "kB"): 100 * n + step, "MemFree": 1000 - 100 * n - step})
    put("cpu", {cpu: {Counter("user"): busy * step, Counter("system"): 0,
                      Counter("idle"): (100 - busy) * step}
                for cpu, busy in [("cpu", 25 * n), ("cpu0", 1)]})
    put("netdev", {nic: {Counter("tx_bytes"): 10**6 * n * step} for nic in ("lo", "eth0")})
    put("infiniband", {"mlx5_0/1": {Counter("port_xmit_data"): 5 * 10**9 * n * step,
                                    Counter("port_rcv_data"): 0, Gauge("rate", type=F64): 100}})
    put("job", [["7", 1, 999]] + [["42", 1000, 10 * n + step]] * bool(job),
        metrics=["uid", "memory_current"])
    if job and n == 1:
        put("solver", {Gauge("residual", type=F64): 0.5**step, "step": step}, uid=1000)


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    path = tmp_path_factory.mktemp("cookbook") / "k.db"
    with Feed(f"sqlite:{path}") as feed:
        feed.put("meminfo", T0 - 900, {"MemFree": 1}, node="quiet", gap=("overrun", 8, T0 - 909))
        for step in range(4):
            plant(feed, step, 1)
            plant(feed, step, 2)
    return path


def test_every_query_has_an_answer():
    assert list(QUERIES) == list(ANSWERS)
    assert len(QUERIES) == (TOP / "Documentation/sql.md").read_text().count("```sql")


@pytest.mark.parametrize("title", ANSWERS)
def test_a_query_gives_its_answer_without_reading_every_sample(db, title):
    def shell(sql):
        return subprocess.run(["sqlite3", "-bail", db, sql], check=True, capture_output=True,
                              text=True).stdout

    assert shell(QUERIES[title]).splitlines() == ANSWERS[title]
    plan = shell(f"EXPLAIN QUERY PLAN {QUERIES[title]}")
    assert not re.search(r"SCAN (t|s|r|v|l)\b|AUTOMATIC|BLOOM", plan), plan
