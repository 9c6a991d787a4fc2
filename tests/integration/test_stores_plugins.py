# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The stores that are plugins, against real servers on loopback."""

import collections
import http.server
import math
import os
import subprocess
import threading
import time

import pytest
from support import sim
from support.daemons import TOP, query, wait_for
from support.servers import MariaDB, VictoriaMetrics
from support.stores import BUILD, F64, S64, T0, TEXT, Counter, Feed, Gauge, StoreError, raw

ODD = "a 'b\",c=\\\n`é"
ODD_SHOWN = ODD.replace("\n", "\\x0a")


@pytest.mark.parametrize("kind", [MariaDB, VictoriaMetrics])
def test_restarts_of_the_server_and_the_aggregator_lose_and_double_nothing(lab, kind):
    remote, db = kind(lab), lab.path("k.db")
    nodes = lab.simulate(3, interval="100ms", metrics=8, history=3000)
    lab.path("conf").write_text(f"[store remote]\nstore = {remote.spec}\n" + "".join(
        f"{key} = {value}\n" for key, value in remote.options.items()))
    aggregator = lab.aggregator("-c", lab.path("conf"), producers=nodes.address, interval="100ms",
                                store=f"sqlite:{db}")

    def local():
        return query(db, "SELECT node, CAST(round(time * 1000) AS INTEGER), m002 FROM sim")

    def go_on():
        count = len(local())
        wait_for(lambda: len(local()) >= count + 9, "the other store to go on")

    def catch_up():
        expected = set(local())
        wait_for(lambda: expected <= set(remote.points()), "the server to have all")

    go_on()
    catch_up()
    remote.server.stop()
    aggregator.wait_for_log("trying again")
    go_on()
    remote.server.start()
    catch_up()
    remote.server.stop()
    aggregator.stop()
    aggregator.start()
    go_on()
    remote.server.start()
    go_on()
    catch_up()
    aggregator.stop()
    points = remote.points()
    assert len(points) == len(set(points)) and set(points) <= set(local())
    assert query(db, "SELECT m002 FROM sim WHERE component_id = 1 AND generation = 5") == [
        (sim.value(1, 5, 2),)]


def test_mariadb_keeps_every_name_and_value(lab):
    remote = MariaDB(lab)
    for options, spec, message in [({}, remote.spec, "Access denied"),
                                   ({"option_file": "/no/file"}, remote.spec, "/no/file"),
                                   (remote.options, remote.spec + "x", "Access denied"),
                                   ({}, "mysql:ada:pw@127.0.0.1/k", "option-file")]:
        with pytest.raises(StoreError, match=message):
            Feed(spec, env=lab.env, **options)
    remote.sql("CREATE TABLE k.mine (x INT)")
    for attempt in range(2):
        with Feed(remote.spec, state=lab.path(f"state{attempt}"), **remote.options) as feed:
            feed.put("s", f"{T0}.001", {"u": 2**64 - 1, "U": None, "time": 3,
                                        Gauge("s", type=S64): -5, Gauge("f", type=F64): 0.25,
                                        Gauge("nan", type=F64): math.nan,
                                        Gauge(ODD, type=TEXT): ODD}, node=ODD, job=None)
            feed.put("s", T0 + 1, [["x", 1, 2], ["x", 3, 4]], metrics=["new", "u"], job=42,
                     gap=("overrun", 2, T0))
            for name in ("S", "gaps", "mine", raw(b"\xff")):
                feed.put(name, T0, {"v": 1})
            feed.put("wide", T0, {f"c{i}": i for i in range(1100)})
            feed.put("wordy", T0, {Gauge(f"t{i}", type=TEXT): raw(b"\xff" * 64) for i in range(40)})
            feed.put("own", T0, {"big": 2**63 + 1, Gauge("t", type=TEXT): "x"}, uid=1000)
    assert remote.sql("SELECT time, node, job_id, u, U_2, time_2, s, f, nan, a__b__c______ "
                      "FROM k.s WHERE new IS NULL") == [
        [f"{T0}.001000", ODD_SHOWN, "NULL", str(2**64 - 1), "NULL", "3", "-5", "0.25", "NULL",
         ODD_SHOWN]]
    assert remote.sql("SELECT instance, new, u FROM k.s WHERE job_id = 42") == [
        ["x", "1", "2"], ["x", "3", "4"]]
    assert remote.sql("SELECT S_2.v + gaps_2.v + mine_2.v + `_`.v "
                      "FROM k.S_2, k.gaps_2, k.mine_2, k.`_`") == [["4"]]
    assert remote.sql("SELECT reason, nr_lost FROM k.gaps") == [["overrun", "2"]]
    assert remote.sql("SELECT c899 FROM k.wide UNION ALL SELECT sum(exact) FROM k.extra") == [
        ["899"], [str(sum(range(900, 1100)))]]
    assert remote.sql("SELECT length(t0) FROM k.wordy") == [["256"]]
    assert remote.sql("SELECT uid, set_name, metric, exact, text FROM k.app") == [
        ["1000", "own", "big", str(2**63 + 1), "NULL"], ["1000", "own", "t", "NULL", "x"]]


def test_victoriametrics_takes_every_name(lab):
    remote, now = VictoriaMetrics(lab), int(time.time())
    wait_for(remote.is_up)
    with Feed(remote.spec, env=lab.env) as feed:
        feed.put(ODD, now, {ODD: {ODD: 1, "gone": None, Gauge("t", type=TEXT): "x"}}, node=ODD,
                 job=None)
        feed.put("s", now, [["x", -2, math.inf], ["x", 3, 0.5], ["y", None, None]], job=42,
                 metrics=[Gauge("time", type=S64), Gauge("f", type=F64)],
                 gap=("overrun", 2, now - 3))
        feed.put("meminfo", now, {Counter("calls"): 7}, uid=1000, job=9)
    odd = ODD_SHOWN.replace("\\", "%5C").replace('"', "%22")
    x = {"instance": "x", "node": "n1"}
    expected = [
        ({"__name__": f"{odd}_{odd}", "instance": odd, "node": odd}, 1),
        ({"__name__": "s_time_2", **x}, -2), ({"__name__": "s_job_id", **x}, 42),
        ({"__name__": "s_time_2", **x, "repeat": "1"}, 3),
        ({"__name__": "s_f", **x, "repeat": "1"}, 0.5),
        ({"__name__": "s_job_id", **x, "repeat": "1"}, 42),
        ({"__name__": "kmetric_gap_nr_lost", "node": "n1", "reason": "overrun", "set": "s"}, 2),
        ({"__name__": "app_value", "node": "n1", "job_id": "9", "set": "meminfo", "uid": "1000",
          "metric": "calls"}, 7)]
    wait_for(lambda: len(remote.export('{node!=""}')) >= len(expected))
    found = [(series["metric"], *series["values"]) for series in remote.export('{node!=""}')]
    assert len(found) == len(expected) and all(series in found for series in expected), found


class Mock(http.server.BaseHTTPRequestHandler):
    """Answers with the next of the server's statuses, then with 204."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = self.server.statuses.pop(0) if self.server.statuses else 204
        if self.headers["Authorization"] != "Bearer sesame":
            status = 401
        if len(body) > 5 << 20:
            status = 413
        if status == 204:
            self.server.lines.update(line.split()[0] for line in body.splitlines())
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def mock():
    with http.server.HTTPServer(("127.0.0.1", 0), Mock) as server:
        server.statuses, server.lines = [], collections.Counter()
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


def test_a_batch_that_fails_half_way_is_not_sent_twice(lab, mock):
    spec = f"influx:http://127.0.0.1:{mock.server_port}/write"
    lab.path("token").write_bytes(b"\xef\xbb\xbfsesame\r\n")
    with pytest.raises(StoreError, match="replied 401"):
        Feed(spec, env=lab.env)
    with pytest.raises(StoreError, match="needs a URL"):
        Feed("influx:127.0.0.1", env=lab.env)

    def offer():
        for node in range(30):
            feed.put("s", T0, [[f"r{i}", 1] for i in range(500)], metrics=["v"], node=f"n{node}",
                     generation=1, job=5)
        feed.commit()

    with Feed(spec, env=lab.env, token_file=lab.path("token"), job_tag="yes") as feed:
        mock.statuses += [204, 503]
        with pytest.raises(StoreError, match="replied 503"):
            offer()
        assert 0 < len(mock.lines) < 15000
        offer()
    assert len(mock.lines) == 15000 and set(mock.lines.values()) == {1}
    assert b"s,instance=r0,job_id=5,node=n0" in mock.lines


def test_long_names_make_no_request_too_large(lab, mock):
    spec = f"influx:http://127.0.0.1:{mock.server_port}/write"
    lab.path("token").write_text("sesame")
    with pytest.raises(StoreError, match="cannot read /no/file"):
        Feed(spec, env=lab.env, token_file=lab.path("token"), ca_file="/no/file")
    metrics = [raw(b"\xff" * 60) + str(number) for number in range(100)]
    with Feed(spec, env=lab.env, token_file=lab.path("token")) as feed:
        feed.put("mine", T0, [[raw(b"\xff" * 60) + str(row), *range(100)] for row in range(100)],
                 metrics=metrics, uid=1000)
    assert len(mock.lines) == 100 * 100 and sum(map(len, mock.lines)) > 6 << 20


def test_a_site_builds_its_own_store(lab):
    subprocess.run(["cc", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC",
                    f"-I{BUILD / 'include'}", "-o", lab.path("first.so"),
                    TOP / "Documentation/examples/store_plugin.c"], check=True)
    lab.path("broken.so").write_text("not a library")
    spec, env = f"first:{lab.path('out')}", {**lab.env, "KMETRIC_PLUGIN_DIR": str(lab.folder)}
    with Feed(spec, env=env, title="hello", metrics="b") as feed:
        feed.put("s", T0, {"a": 1, "b": 2})
    with Feed(spec, env=env) as feed:
        assert feed.cursors() == [("n1", "s", 1, 1, T0 * 10**9)]
    assert lab.path("out").read_text() == "hello\n7 1 2\n"
    for wrong, options, message in [(spec, {"titel": "x"}, "titel"), ("broken:x", {}, "broken.so"),
                                    ("first:/no/file", {}, "first:/no/file: No such file")]:
        with pytest.raises(StoreError, match=message):
            Feed(wrong, env=env, **options)


def test_a_pipe_with_no_reader_stalls_no_other_store(lab):
    pipe, db = lab.path("pipe"), lab.path("k.db")
    os.mkfifo(pipe)
    nodes = lab.simulate(2, interval="50ms", metrics=2, history=3000)
    aggregator = lab.aggregator(producers=nodes.address, interval="50ms",
                                store=[f"csv:{pipe}", f"sqlite:{db}"])
    aggregator.wait_for_log("has no reader")
    wait_for(lambda: len(query(db, "SELECT 1 FROM sim")) > 20)
    missing = set(query(db, "SELECT node, m000 FROM sim"))
    with open(pipe) as reader:
        while missing:
            fields = reader.readline().split(",")
            if not fields[0].startswith("#"):
                missing.discard((fields[2], int(fields[6])))
    aggregator.stop()
