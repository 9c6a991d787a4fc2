# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Applications' sets, from libkmetric through the collector to the stores."""

import contextlib
import csv
import errno
import fcntl
import json
import mmap
import os
import random
import re
import signal
import socket
import sqlite3
import struct
import subprocess
from pathlib import Path

import pytest

from support.apps import (ALICE, BOB, SEALS, UNHEARD, Program, RawSet, Site, as_user, connect,
                          needs_root, set_bytes)
from support.daemons import wait_for

ME = os.geteuid()


def limited(lab, limit, **options):
    lab.path("limits.ini").write_text(f"[sampler app]\n{limit}\n")
    return Site(lab, config=lab.path("limits.ini"), **options)


def still_takes_sets(site):
    with Program(site.lab) as program:
        program.do("publish after", "set count 1")
    site.stored("after", 1)


def test_values_reach_every_reader_with_their_job(lab):
    site = Site(lab)
    with Program(lab) as program:
        site.put_in_job(program.pid, 42)
        program.do("publish solver", "set level -3", "set ratio 0.25", "set count 7")
        assert site.stored("solver", 7) == [(ME, 42)]
        program.do("set count 8")
        (generation,), *_ = site.stored("solver", 8, "generation")
        assert site.query("SELECT metric, value, unit, kind FROM app WHERE generation = ? "
                          "ORDER BY metric", generation) == [
            ("count", 8, "B", "counter"), ("level", -3, "", "gauge"),
            ("ratio", 0.25, "", "gauge"), ("unused", None, "", "gauge")]
        for listed, in lab.ls(), lab.ls(host=site.collector.address):
            assert (listed["set"], listed["source"]) == ("app:solver", "app")
            assert listed["rows"][0]["metrics"]["count"] == 8
    site.aggregator.stop()
    with open(lab.path("csv/app.csv")) as file:
        assert any({"42", "solver", "count", "8"} <= set(row) for row in csv.reader(file))


@pytest.mark.parametrize("end", ["unpublish", "exit", "crash"])
def test_the_final_sample_is_stored_though_no_tick_came(lab, end):
    site = Site(lab, interval="1h", offset="0s", free_running=True)
    with Program(lab) as program:
        site.put_in_job(program.pid, 9)
        program.do("publish brief", "set count 5")
        if end == "unpublish":
            program.do("unpublish")
            site.stored("brief", 5)
        elif end == "crash":
            program.process.kill()
    assert site.stored("brief", 5, "job_id, generation") == [(9, 1)]


def test_instances_appear_without_a_gap(lab):
    site = Site(lab)
    with Program(lab) as program:
        program.do("publish many 8", "set count 1 i1")
        site.stored("many", 1)
        program.do(*(f"set count {i} i{i}" for i in range(2, 9)))
        assert program.ask("set count 9 i9") == (-errno.ENOSPC,
                                                 "set many has room for only 8 instances")
    for i in range(1, 9):
        assert site.stored("many", i, "instance") == [(f"i{i}",)]
    # A sample from before the first instance has no row.
    assert site.query("SELECT count(DISTINCT generation) = max(generation) - min(generation) + 1, "
                      "count(DISTINCT incarnation) FROM app") == [(1, 1)]
    assert not site.query("SELECT * FROM gaps")


def test_a_set_can_ask_for_fewer_ticks(lab):
    site = Site(lab, interval="20ms")
    with Program(lab) as program:
        program.do("publish slow 0 5")
        wait_for(lambda: site.query("SELECT 1 FROM app WHERE generation = 4"))
        ticks = site.query("SELECT DISTINCT CAST(round(time * 50) AS INTEGER) FROM app")
    assert len({tick // 5 for tick, in ticks}) == len(ticks)


def test_a_system_sets_name_shadows_nothing(lab):
    site = Site(lab, samplers="app,meminfo")
    wait_for(lambda: site.query("SELECT 1 FROM meminfo"))
    for value in 1, 2:
        with Program(lab) as program:
            program.do("publish meminfo", f"set count {value}")
            site.stored("meminfo", value)
            for region in site.collector.region, site.aggregator.region:
                listed, = lab.ls("meminfo", region=region)
                assert (listed["source"], listed["rows"][0]["metrics"]["MemFree"]) == ("file", 600)
    assert site.query("SELECT DISTINCT MemFree FROM meminfo") == [(600,)]
    assert site.query("SELECT count(DISTINCT incarnation) FROM app") == [(2,)]
    assert not site.query("SELECT * FROM gaps")


@needs_root
def test_users_are_told_apart_and_cannot_read_each_other(lab):
    site = Site(lab, samplers="app,meminfo")
    with Program(lab, ALICE) as alice, Program(lab, BOB) as bob:
        site.put_in_job(alice.pid, 1)
        site.put_in_job(bob.pid, 2)
        alice.do("publish same", "set count 11")
        bob.do("publish same", "set count 22")
        assert site.stored("same", 11) == [(ALICE, 1)]
        assert site.stored("same", 22) == [(BOB, 2)]
        wait_for(lambda: site.query("SELECT 1 FROM meminfo"))
        for source in (["--region", site.collector.region], ["--region", site.aggregator.region],
                       ["--host", site.collector.address]):
            def names(uid):
                return sorted(each["set"] for each in json.loads(subprocess.check_output(
                    [*as_user(uid), "./bin/kmetric", "ls", "-l", "--json", *source],
                    cwd=lab.folder)))
            assert names(None) == ["app:same", "app:same", "meminfo"]
            assert names(BOB) == ["meminfo"]


def test_the_job_of_a_process_that_has_gone_is_unknown(lab):
    site = Site(lab)
    with RawSet() as raw, site.collector.frozen():
        if not (pid := os.fork()):
            try:
                socket.send_fds(connect(site), [b"\0"], [raw.fd])
            finally:
                os._exit(0)
        os.waitpid(pid, 0)
        site.put_in_job(pid, 666)
    assert site.stored("raw", 0) == [(ME, None)]


def test_a_child_of_fork_does_not_end_the_set(lab):
    site = Site(lab)
    with Program(lab) as program:
        program.do("publish parent", "fork", "set count 1")
        site.stored("parent", 1)
        program.do("set count 2")
    site.stored("parent", 2)
    assert site.query("SELECT count(DISTINCT incarnation) FROM app") == [(1,)]


def test_a_collector_that_comes_late_or_restarts_is_found(lab):
    with Program(lab) as checks, Program(lab) as only_exits:
        for program in checks, only_exits:
            result, text = program.ask(f"publish p{program.pid}")
            assert result == UNHEARD and str(lab.runtime) in text
        checks.do("set count 1")
        site = Site(lab)
        wait_for(lambda: checks.ask("keep")[0] == 0)
        site.stored(f"p{checks.pid}", 1)
        site.collector.kill()
        checks.do("set count 2")
        site.collector.start().status()
        wait_for(lambda: checks.ask("keep")[0] == 0 and lab.ls())
        site.stored(f"p{checks.pid}", 2)
        only_exits.do("set count 3")
    site.stored(f"p{only_exits.pid}", 3)


def test_the_library_names_a_mistake_and_goes_on(lab):
    Site(lab)
    with Program(lab) as program:
        for command, code, words in [
                ("publish a/b", errno.EINVAL, "a set's name"),
                ("publish " + "n" * 48, errno.EINVAL, "1 to 47"),
                ("publish big 5000", errno.E2BIG, "16384 values"),
                ("set count 1", errno.EBADF, ""),
                ("publish good", 0, ""),
                ("set typo 1", errno.ENOENT, "no field 'typo'"),
                ("set count 1 cpu0", errno.EINVAL, "has no instances")]:
            result, text = program.ask(command)
            assert result == -code and words in text, command
    assert program.process.returncode == 0


def test_rubbish_is_refused_with_its_reason(lab):
    site = Site(lab)
    descriptors = Path(f"/proc/{site.collector.pid}/fd")
    still_takes_sets(site)
    before = len(os.listdir(descriptors))
    for how, words in [
            (dict(seals=0), "not a sealed memfd"),
            (dict(seals=SEALS & ~fcntl.F_SEAL_SHRINK), "not a sealed memfd"),
            (dict(seals=fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW), "not a sealed memfd"),
            (dict(size=1 << 20), "holes"),
            (dict(size=1 << 40), "above"),
            (dict(hidden=8 << 20), "above"),
            (dict(content=b""), "no header"),
            (dict(content=set_bytes()[:-1]), "needs"),
            (dict(content=set_bytes(nr_metrics=1000)), "needs"),
            (dict(content=set_bytes(magic=1)), "does not hold a set"),
            (dict(content=set_bytes(version=2)), "version"),
            (dict(content=set_bytes(name=b"n" * 48)), "name"),
            (dict(content=set_bytes(name=b"../\x1b")), "name"),
            (dict(content=set_bytes(every=0)), "start from 1"),
            (dict(content=set_bytes(max_rows=2)), "labels"),
            (dict(content=set_bytes(max_rows=2**32 - 1, label_size=48)), "at most"),
            (dict(content=set_bytes(metrics=[b"m" * 64])), "field 0"),
            (dict(content=set_bytes(type=4)), "must be a number"),
            (dict(content=set_bytes(metrics=[b"a", b"b", b"a"])), "two fields")]:
        with RawSet(**how) as raw:
            error, text = raw.offer(site)
            assert error and words in text, how
    with RawSet() as raw, open(os.devnull) as null:
        for fds in [], [null.fileno()], [raw.fd] * 253:
            assert raw.offer(site, fds)[0]
    with connect(site) as client, contextlib.suppress(ConnectionError):
        client.sendall(random.Random(1).randbytes(1 << 20))
    wait_for(lambda: len(os.listdir(descriptors)) <= before, "descriptors to be closed")
    assert [each["set"] for each in lab.ls()] == ["app:after"]


def test_a_descriptor_that_is_slow_to_close_holds_nobody_up(lab):
    site = Site(lab)
    with socket.create_server(("127.0.0.1", 0)) as server, connect(site) as client:
        with site.collector.frozen(), socket.create_connection(server.getsockname()) as lingering:
            lingering.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 3600))
            lingering.setblocking(False)
            with contextlib.suppress(BlockingIOError):
                while True:
                    lingering.send(bytes(1 << 16))
            socket.send_fds(client, [b"\0"], [lingering.fileno()])
        assert b"not a sealed memfd" in client.recv(256)
        still_takes_sets(site)


def test_scribbling_and_shrinking_harm_nothing(lab):
    site = Site(lab, interval="10ms")
    content = set_bytes(max_rows=64, label_size=48)
    with RawSet(content) as raw:
        assert raw.offer(site) == (0, "")
        with pytest.raises(PermissionError):
            os.ftruncate(raw.fd, 0)
        with pytest.raises(PermissionError):
            raw.memory.madvise(mmap.MADV_REMOVE)
        rng = random.Random(2)

        def scribble():
            raw.memory[:] = rng.randbytes(len(content))
            return site.query("SELECT 1 FROM app GROUP BY generation HAVING count(*) = 64")[5:]
        wait_for(scribble)
    assert site.query("SELECT DISTINCT set_name, metric, uid FROM app") == [("raw", "count", ME)]
    still_takes_sets(site)
    assert "\x1b" not in lab.run("kmetric", "ls", "-l").stdout


@pytest.mark.parametrize("limit", ["max-connections = 3", "max-sets = 3", "max-bytes = 50K",
                                   "max-values = 12"])
def test_a_quota_stops_one_user_alone(lab, limit):
    site = limited(lab, limit)
    with Program(lab) as program:
        program.do("publish a", "publish b", "publish c")
        result, text = program.ask("publish d")
        assert result == UNHEARD and limit.split()[0] in text
        program.do("set count 1")
        if ME:
            pytest.skip("only root can act as a second user")
        with Program(lab, BOB) as bob:
            bob.do("publish e", "set count 5")
        site.stored("e", 5)


def test_ended_sets_count_until_they_have_left_the_region(lab):
    site = limited(lab, "max-sets = 2", history=10)
    with Program(lab) as program:
        program.do("publish a", "unpublish", "publish b", "unpublish")

    def offer():
        with RawSet() as raw:
            return raw.offer(site)[0]
    assert offer() == errno.EDQUOT
    wait_for(lambda: not lab.ls())
    assert offer() == 0


def test_the_default_quota_holds_a_large_nodes_ranks(lab):
    collector = lab.collector(samplers="app")
    collector.status()
    collector.socket = f"{collector.region}.apps"
    content = set_bytes(metrics=[b"m%d" % i for i in range(8)], max_rows=80, label_size=48,
                        every=10)
    with RawSet(content) as raw:
        for _ in range(1024):
            assert raw.offer(collector) == (0, "")


def test_without_applications_the_collector_has_no_timer(lab):
    site = Site(lab, history=2)

    def timer_is_set():
        for info in Path(f"/proc/{site.collector.pid}/fdinfo").iterdir():
            with contextlib.suppress(FileNotFoundError):
                if re.search(r"settime flags: 0*3\n", info.read_text()):
                    return True
        return False
    assert not timer_is_set()
    with Program(lab) as program:
        program.do("publish busy")
        wait_for(timer_is_set)
        program.process.send_signal(signal.SIGKILL)
    wait_for(lambda: not timer_is_set())


def test_a_long_runtime_folder_works(lab):
    folder = lab.runtime / ("d" * 120)
    folder.mkdir()
    lab.env["KMETRIC_RUNTIME_DIR"] = str(folder)
    lab.collector(samplers="app", region=folder / "collector.region").status()
    with Program(lab) as program:
        program.do("publish deep")


def test_a_stopping_aggregator_takes_what_has_not_been_pulled_yet(lab):
    site = Site(lab, interval="1h", free_running=True)
    site.aggregator.ctl("interval", "1h")
    site.aggregator.wait_for_log("connected over")
    with Program(lab) as program:
        program.do("publish last", "set count 4")
    site.aggregator.stop()
    assert site.query("SELECT value FROM app WHERE metric = 'count'") == [(4,)]


def test_a_restarted_aggregator_stores_an_ended_set_only_once(lab):
    site = Site(lab, interval="1h", free_running=True)
    with Program(lab) as program:
        program.do("publish once", "set count 6")
    site.stored("once", 6)
    site.aggregator.stop()
    site.aggregator.start()
    still_takes_sets(site)
    site.aggregator.stop()
    assert site.query("SELECT count(*) FROM app WHERE value = 6") == [(1,)]
    assert lab.path("csv/app.csv").read_text().count(",once,,count,") == 1


def test_the_cursor_of_a_set_that_ended_long_ago_is_dropped(lab):
    site = Site(lab)
    with Program(lab) as program:
        program.do("publish old", "set count 6")
    site.stored("old", 6)
    site.aggregator.stop()
    site.collector.stop()
    with contextlib.closing(sqlite3.connect(site.db)) as db, db:
        assert db.execute("UPDATE _cursors SET written = written - 2 * 86400").rowcount == 1
    site.collector.start().status()
    site.aggregator.start()
    still_takes_sets(site)
    assert site.query("SELECT set_name FROM _cursors") == [("app:after",)]
