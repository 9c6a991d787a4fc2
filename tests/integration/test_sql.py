# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What people find in the database: tables, columns and values."""

import math
import subprocess

import pytest
from support.stores import F64, S64, T0, TEXT, Counter, Feed, Gauge, column, query, raw

ODD_NAMES = ['a"b', "it's", "a,b", "two\nlines", "<script>", "`id`", "=1+1", "x;DROP TABLE nodes",
             "100%s", "#", "grüße", "[x]"]


@pytest.fixture
def db(tmp_path):
    return tmp_path / "k.db"


@pytest.fixture
def feed(db):
    with Feed(f"sqlite:{db}") as feed:
        yield feed


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def view_of(db, name, kind="samples"):
    return quoted(column(db, "SELECT view_name FROM views WHERE set_name = ? AND kind = ?",
                         name, kind)[0])


def test_a_set_is_a_view_with_keys_then_metrics_then_details(db, feed):
    feed.put("meminfo", T0, {Gauge("Active", "kB"): 5, "Dirty": None}, job=42, mono=12.5,
             incarnation=99)
    feed.put("meminfo", T0 + 1, {Gauge("Active", "kB"): 0, "Dirty": 1}, job=None, incarnation=99)
    feed.commit()
    shell = subprocess.run(["sqlite3", "-header", db, "SELECT * FROM meminfo LIMIT 1"],
                           capture_output=True, text=True, check=True)
    names, values = (line.split("|") for line in shell.stdout.splitlines())
    assert names == ["time", "node", "job_id", "generation", "Active", "Dirty", "actual_time",
                     "monotonic_time", "sampling_time", "incarnation", "component_id"]
    assert values[:6] == [str(T0), "n1", "42", "1", "5", ""]
    assert list(map(float, values[6:])) == [pytest.approx(T0 + 0.00025, abs=1e-4), 12.5, 9e-6,
                                            99, 7]
    assert query(db, "SELECT job_id, Active FROM meminfo WHERE time = ?", T0 + 1) == [(None, 0)]
    assert query(db, "SELECT metric, unit, kind, type FROM metrics ORDER BY number") == [
        ("Active", "kB", "gauge", "u64"), ("Dirty", "", "gauge", "u64")]


def test_millisecond_ticks_join_and_equal_their_literals(db, feed):
    times = [f"{T0}.{ms:03}" for ms in range(1000)]
    for i, time in enumerate(times):
        feed.put("a", time, {"x": i})
        feed.put("b", time, {"y": i}, node="n2")
    feed.commit()
    assert query(db, "SELECT count(*), sum(x = y) FROM a JOIN b USING (time)") == [(1000, 1000)]
    assert column(db, f"SELECT x FROM a WHERE time IN ({','.join(times)})") == list(range(1000))


def test_values_of_every_type_come_back_exactly(db, feed):
    unsigned = [0, 2**63 - 1, 2**63, 2**64 - 1]
    for i, (u, s, f, t) in enumerate(zip(unsigned, [-1, -2**63, 2**63 - 1, None],
                                         [0.1, -1e300, math.inf, math.nan],
                                         ["007", "", "x" * 64, raw(b"\xff\xfe")])):
        feed.put("s", T0 + i, {"u": u, Gauge("s", type=S64): s, Gauge("f", type=F64): f,
                               Gauge("t", type=TEXT): t})
    feed.commit()
    assert list(map(int, column(db, "SELECT u FROM s"))) == unsigned
    assert query(db, "SELECT s, f, t FROM s") == [
        (-1, 0.1, "007"), (-2**63, -1e300, ""), (2**63 - 1, math.inf, "x" * 64),
        (None, None, b"\xff\xfe")]
    assert column(db, "SELECT count(*) FROM s WHERE u > 9e18") == [3]


def test_nodes_with_different_metrics_share_one_view(db, feed):
    feed.put("vm", T0, {"a": 1, "b": 2})
    feed.commit()
    feed.put("vm", T0, {"c": 3, "a": 4}, node="n2")
    feed.put("vm", T0 + 1, {"a": 5, "b": 6})
    feed.put("vm", T0 + 1, {"x": {"b": 7}}, node="n3")
    feed.commit()
    assert query(db, "SELECT node, instance, a, b, c FROM vm ORDER BY time, node") == [
        ("n1", "", 1, 2, None), ("n2", "", 4, None, 3), ("n1", "", 5, 6, None),
        ("n3", "x", None, 7, None)]


def test_clashing_metrics_get_columns_of_their_own(db, feed):
    names = ["Active", "active", "time", "NODE", "Active", "active_2", "instance", "rowid"]
    feed.put("s", T0, [[None, *range(len(names))]], metrics=names)
    feed.commit()
    columns = column(db, "SELECT column_name FROM metrics ORDER BY number")
    assert columns == ["Active", "active_3", "time_2", "NODE_2", "Active_4", "active_2",
                       "instance_2", "rowid"]
    assert query(db, f"SELECT time, node, {', '.join(columns)} FROM s") == [(T0, "n1", *range(8))]


def test_clashing_sets_get_views_of_their_own(db, feed):
    views = {"x": "x", "X": "X_2", "x_rate": "x_rate_2", "nodes": "nodes_2", "app": "app_2",
             "sqlite_x": "set_sqlite_x", "sqlite": "set_sqlite", "_ticks_99": "set__ticks_99",
             "y_rate": "y_rate", "y": "y", "Metrics": "Metrics_2", "select": "select"}
    for value, name in enumerate(views):
        for step in (0, 1):
            feed.put(name, T0 + step, {Counter("v"): value * step})
        feed.commit()
    for value, (name, view) in enumerate(views.items()):
        assert view_of(db, name) == quoted(view)
        assert column(db, f"SELECT v FROM {quoted(view)}") == [0, value]
        assert column(db, f"SELECT v FROM {view_of(db, name, 'rate')}") == [value]
    assert column(db, "SELECT node FROM nodes") == ["n1"]


def test_odd_names_stay_text(db, feed):
    for name in ODD_NAMES:
        feed.put(name, T0, {name: {Counter(name): 1, Gauge("t", type=TEXT): name}}, node=name)
    feed.put(raw(b"\xff"), T0, {raw(b"\xfe"): 2}, node=raw(b"\xfd"))
    feed.commit()
    for name in ODD_NAMES:
        metric, = column(db, "SELECT column_name FROM metrics WHERE metric = ?", name)
        assert metric == name.replace("\n", "\\x0a")
        assert query(db, f"SELECT node, instance, {quoted(metric)}, t FROM {view_of(db, name)}"
                     ) == [(name, name, 1, name)]
    assert query(db, r'SELECT node, "\xfe" FROM "\xff"') == [(b"\xfd", 2)]


def test_a_set_wider_than_the_column_limit_is_split(db, feed):
    feed.put("wide", T0, {Counter(f"c{i}"): 0 for i in range(1890)}, node="narrow")
    for step in (0, 1):
        feed.put("wide", T0 + step, {Counter(f"c{i}"): i * step for i in range(4000)})
    feed.commit()
    assert query(db, "SELECT view_name, count(*) FROM metrics GROUP BY 1") == [
        ("wide", 1900), ("wide_part2", 1900), ("wide_part3", 200)]
    for part, (view, width) in enumerate([("wide", 1900), ("wide_part2", 1900),
                                          ("wide_part3", 200)]):
        for name in (view, f"{view}_rate"):
            row, = query(db, f"SELECT * FROM {name} WHERE time = ?", T0 + 1)
            assert list(row[4:4 + width]) == list(range(1900 * part, 1900 * part + width))


def test_many_rows_keep_their_labels_and_missing_values(db, feed):
    rows = [[f"r{i}", i % 3, None if i % 5 == 0 else 7, 2**63 if i == 20 else 1] for i in range(41)]
    feed.put("s", T0, rows, metrics="abc")
    feed.put("s", T0 + 1, rows[::-1], metrics="abc")
    feed.commit()
    for time in (T0, T0 + 1):
        found = query(db, "SELECT instance, a, b, c FROM s WHERE time = ?", time)
        assert sorted([label, a, b, int(c)] for label, a, b, c in found) == sorted(rows)


def test_repeated_labels_and_ticks_lose_nothing(db, feed):
    metrics = [Counter("v")]
    for mono, (time, rise) in enumerate([(T0 + 5, 0), (T0 + 5, 1), (T0, 2)]):
        feed.put("s", time, [["a", rise], ["a", 100 + 10 * rise]], metrics, mono=mono, job=3)
    feed.commit()
    assert column(db, "SELECT v FROM s WHERE job_id = 3 ORDER BY v") == [0, 1, 2, 100, 110, 120]
    assert column(db, "SELECT v FROM s_rate ORDER BY v") == [1, 1, 10, 10]
    assert feed.cursors() == [("n1", "s", 1, 3, T0 * 10**9)]


def test_a_sample_with_no_rows_moves_the_cursor(db, feed):
    feed.put("s", T0, [], metrics=["v"])
    feed.put("s", T0 + 1, [["a", 1]], metrics=["v"])
    feed.put("s", f"{T0 + 2}.123456789", [], metrics=["v"])
    feed.commit()
    assert query(db, "SELECT generation, instance, v FROM s") == [(2, "a", 1)]
    assert feed.cursors() == [("n1", "s", 1, 3, (T0 + 2) * 10**9 + 123456789)]


def test_applications_share_one_long_table(db, feed):
    before = column(db, "SELECT name FROM sqlite_schema")
    for step in (0, 2):
        feed.put("mpi", T0 + step, {"rank0": {Counter("calls"): 10 * step, "idle": None}},
                 uid=1000, job=9)
    feed.put("nodes", T0, {Gauge("step", type=TEXT): "init"}, uid=0)
    feed.commit()
    assert sorted(column(db, "SELECT name FROM sqlite_schema")) == sorted(before)
    assert query(db, "SELECT job_id, uid, set_name, instance, metric, value FROM app "
                     "WHERE time = ? ORDER BY metric", T0) == [
        (9, 1000, "mpi", "rank0", "calls", 0), (9, 1000, "mpi", "rank0", "idle", None),
        (0, 0, "nodes", "", "step", "init")]
    assert query(db, "SELECT metric, value FROM app_rate WHERE job_id = 9") == [("calls", 10)]
    assert [cursor[1] for cursor in feed.cursors()] == ["mpi", "nodes"]


def test_jobs_come_from_samples_and_from_the_job_set(db):
    with Feed(f"sqlite:{db}") as feed:
        for step, job in enumerate([None, 0, 5, 5, 5, 0, 6]):
            feed.put("meminfo", T0 + step, {"Active": step}, job=job)
        for step, rows in enumerate([[["7", None]], [["7", 70], ["8", 80], ["sX", 1]],
                                     [["8", 80]], [["8", 80]], []]):
            feed.put("job", T0 + step, rows, metrics=["uid"], node="shared")
    assert query(db, "SELECT job_id, uid, first_seen - ?1, last_seen - ?1 FROM jobs", T0) == [
        (5, None, 2, 4), (6, None, 6, 6), (7, 70, 0, 1), (8, 80, 1, 3)]
    assert query(db, "SELECT job_id, node FROM job_nodes") == [
        (5, "n1"), (6, "n1"), (7, "shared"), (8, "shared")]
    assert query(db, "SELECT node, first_seen - ?1, last_seen - ?1 FROM nodes", T0) == [
        ("n1", 0, 6), ("shared", 0, 4)]
    assert query(db, "SELECT node, max(Active) FROM meminfo WHERE job_id = 5 GROUP BY node") == [
        ("n1", 4)]


def test_gaps_are_recorded(db, feed):
    feed.put("s", T0, {"v": 1})
    feed.put("s", T0 + 9, {"v": 1}, gap=("overrun", 8, T0))
    feed.put("s", T0 + 60, {"v": 1}, gap=("reboot", 0, T0 + 9), incarnation=2)
    feed.commit()
    assert query(db, "SELECT * FROM gaps") == [("n1", "s", "overrun", T0, T0 + 9, 1, 2, 8),
                                               ("n1", "s", "reboot", T0 + 9, T0 + 60, 2, 1, 0)]


TOP32, TOP64 = 2**32 - 1, 2**64 - 1


@pytest.mark.parametrize("wrap_bits, values, rates", [
    (0, [10, 30, 30, None, 50], [10, 0, None, None]),
    (0, [1000, 998, 1002], [0, 2]),
    (0, [10**9, 4, 8], [None, 2]),
    (0, [TOP32 - 1, 4], [None]),
    (0, [2**63 - 4, 2**63 + 2, 2**63 + 10, 2**63 + 9], [3, 4, 0]),
    (0, [TOP64 - 5, 4, 6], [5, 1]),
    (0, [5, TOP64, TOP64], [None, None]),
    (0, [2**63 + 5, 5], [None]),
    (32, [TOP32 - 5, 4], [5]),
    (32, [TOP32, 9], [5]),
    (32, [TOP32 - 2, TOP32, TOP32], [1, None]),
    (32, [4 * 10**9, 4 * 10**9 - 3], [0]),
    (32, [10**9, 5], [None]),
    (63, [2**63 - 3, 1], [2]),
], ids=["rise", "dip", "reset", "no-wrap-at-32", "past-2^63", "wrap-64", "all-ones", "huge-reset",
        "wrap-32", "wrap-from-top", "stuck", "dip-32", "reset-32", "wrap-63"])
def test_rates(db, feed, wrap_bits, values, rates):
    for i, value in enumerate(values):
        feed.put("s", T0 + i, {Counter("c", wrap_bits=wrap_bits): value}, mono=2 * i)
        feed.put("s", T0 + i, {Counter("c", wrap_bits=wrap_bits): value}, mono=2 * i, uid=1,
                 incarnation=2)
    feed.commit()
    assert column(db, "SELECT c FROM s_rate ORDER BY time") == rates
    assert column(db, "SELECT value FROM app_rate ORDER BY time") == rates


def test_each_node_wraps_at_its_own_width(db, feed):
    for step, value in enumerate([65530, 4]):
        for bits in (16, 32, 0):
            feed.put("s", T0 + step, {Counter("c", wrap_bits=bits): value}, node=f"w{bits}")
    feed.commit()
    assert dict(query(db, "SELECT node, c FROM s_rate")) == {"w16": 10, "w32": None, "w0": None}


def test_rates_across_gaps_thinning_and_reboots(db, feed):
    def put(step, value, **details):
        values = {Counter("c"): value, Counter("w", wrap_bits=32): value}
        feed.put("s", T0 + step, values, **details)

    put(0, 0)
    put(10, 50, generation=11)
    put(30, 250, gap=("overrun", 19, T0 + 10))
    put(90, 9000, gap=("reboot", 0, T0 + 30), incarnation=2)
    put(91, 9001, incarnation=2)
    feed.commit()
    assert query(db, "SELECT time - ?, seconds, c, w FROM s_rate", T0) == [
        (10, 10, 5, 5), (30, 20, 10, None), (91, 1, 1, 1)]


def test_rates_follow_instances_that_come_go_and_move(db, feed):
    for step, rows in enumerate([[["a", 0], ["b", 100]], [["c", 7], ["b", 102], ["a", 1]],
                                 [["c", 10]], [["a", 50], ["c", 14]]]):
        feed.put("s", T0 + step, rows, metrics=[Counter("v")])
    feed.commit()
    assert query(db, "SELECT time - ?, instance, v FROM s_rate ORDER BY 1, 2", T0) == [
        (1, "a", 1), (1, "b", 2), (2, "c", 3), (3, "c", 4)]


@pytest.mark.parametrize("end", [Feed.kill, Feed.commit])
def test_rates_and_jobs_go_on_across_a_restart(db, end):
    nodes = [f"n{i}" for i in range(200)]
    for first in (0, 3):
        with Feed(f"sqlite:{db}") as feed:
            for step in range(first, first + 3):
                for node in nodes:
                    feed.put("s", T0 + step, {Counter("c"): 3 * step}, node=node, job=4,
                             generation=step + 1)
                feed.commit()
            end(feed)
    assert query(db, "SELECT count(*), min(c), max(c) FROM s_rate WHERE job_id = 4") == [
        (1000, 3, 3)]


CPU_STATES = "user nice system idle iowait irq softirq steal guest guest_nice".split()


def test_cpu_percentages_add_up_and_survive_a_dip(db, feed):
    metrics = [Counter(state, "cs") for state in CPU_STATES]
    for step, values in enumerate([[0, 0, 0, 0, 100, 0, 0, 0, 0, 0],
                                   [100, 10, 20, 40, 120, 2, 4, 4, 50, 0],
                                   [150, 10, 20, 90, 60, 2, 4, 4, 50, 0]]):
        feed.put("cpu", T0 + step, [["cpu", *values], ["cpu0", *[5] * 10]], metrics)
    feed.commit()
    assert query(db, f"SELECT {', '.join(CPU_STATES)}, busy FROM cpu_percent "
                     "WHERE instance = 'cpu'") == [
        (50, 5, 10, 20, 10, 1, 2, 2, 25, 0, 70), (50, 0, 0, 50, None, 0, 0, 0, 0, 0, 50)]
    assert column(db, "SELECT busy FROM cpu_percent WHERE instance = 'cpu0'") == [None, None]


def test_link_bandwidth_is_a_percentage_of_the_rate(db, feed):
    metrics = [Counter("port_xmit_data", "B"), Counter("port_rcv_data", "B"),
               Gauge("rate", "Gb/s", F64)]
    for step in (0, 2):
        busy = ["mlx5_0/1", step * 6_250_000_000, step * 125_000_000, 100]
        feed.put("infiniband", T0 + step, [busy, ["mlx5_1/1", 0, 0, 0]], metrics)
    feed.commit()
    assert query(db, "SELECT xmit, rcv FROM infiniband_percent") == [
        (pytest.approx(50), pytest.approx(1)), (None, None)]


def test_a_job_starts_on_its_first_node_and_ends_on_its_last(db, feed):
    metrics = ["uid", Gauge("start_time", type=F64), Gauge("end_time", type=F64)]
    for node, late in [("n1", 1), ("n2", 0), ("n3", 0.5)]:
        feed.put("job", T0 + 1, [["42[7]", 0, T0 + late, None]], metrics, node=node)
        feed.put("job", T0 + 9, [["42[7]", 0, T0 + late, T0 + 7 + late]], metrics, node=node)
    feed.commit()
    assert query(db, "SELECT job_id, uid, start_time, end_time FROM jobs") == [(42, 0, T0, T0 + 8)]


@pytest.mark.parametrize("view", ["s", "s_rate", "cpu", "cpu_percent", "app", "app_rate"])
def test_usual_queries_scan_no_table(db, feed, view):
    feed.put("s", T0, {Counter("c"): 1})
    feed.put("cpu", T0, {"cpu": {Counter(state): 1 for state in CPU_STATES}})
    feed.commit()
    hour = f"time BETWEEN {T0} AND {T0 + 3600}"
    for where, lookup in [(f"node = 'n1' AND {hour}", "(time=? AND node=?)"),
                          (f"node IN ('n1', 'n2') AND {hour}", "(time=? AND node=?)"),
                          ("job_id = 4", "(time=? AND node=?)"),
                          (f"time = {T0}", "(time=?)"), (hour, "(time=?)"),
                          (f"time = (SELECT max(time) FROM {view})", "(time=?)")]:
        for sql in (f"SELECT * FROM {view} WHERE {where}",
                    f"SELECT node, count(*) FROM {view} WHERE {where} GROUP BY node",
                    f"SELECT * FROM {view} WHERE {where} ORDER BY node, time"):
            plan = [row[3] for row in query(db, f"EXPLAIN QUERY PLAN {sql}")]
            assert any(step.endswith(f"_by_time {lookup}") for step in plan), (sql, plan)
            assert not [step for step in plan if "AUTOMATIC" in step or "BLOOM" in step
                        or step.startswith("SCAN")], (sql, plan)
