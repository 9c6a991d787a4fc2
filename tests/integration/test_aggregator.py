# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Pulling: timing, chains, who dials, choices of sets, and mistakes at start."""

import os
import socket
import struct
from pathlib import Path

import pytest
from support import exactly, wire
from support.apps import Program, Site
from support.cluster import Cluster, members, wait_for_states
from support.daemons import DEADLINE, query, wait_for
from support.proxy import endpoint


@pytest.mark.parametrize("interval, nr_samples, history", [("1s", 4, None), ("10ms", 200, 3000)])
def test_no_sample_is_missed_or_repeated_at_the_samplers_own_interval(lab, interval, nr_samples,
                                                                      history):
    database, folder = lab.path("a.db"), lab.path("csv")
    node = lab.collector(name="n7", interval=interval, history=history, samplers="meminfo,cpu")
    aggregator = lab.aggregator(producers=node.address, interval=interval,
                                store=[f"sqlite:{database}", f"csv:{folder}"])
    wait_for(lambda: query(database, "SELECT 1 FROM meminfo WHERE generation = ?", nr_samples))
    aggregator.stop()

    assert query(database, "SELECT * FROM gaps") == []
    for name in "meminfo", "cpu":
        stored, = exactly.check_unbroken(database, name).values()
        assert stored[0] == 1
    header, rows = exactly.csv_rows(folder / "meminfo.csv")
    free = header.index("MemFree")
    assert [(float(row[0]), row[2], int(row[3]), int(row[free])) for row in rows] \
        == query(database, "SELECT time, node, component_id, MemFree FROM meminfo ORDER BY 1")
    assert rows[0][2:4] == ["n7", "7"]


def test_a_slow_interval_still_pulls_within_the_rings_span(lab):
    cluster = Cluster(lab, 1, history=300)
    aggregator = cluster.storing(interval="1h")
    cluster.stores.wait_for(301)
    aggregator.stop()
    cluster.stores.check()


def test_with_no_options_it_stores_this_machines_collector(lab):
    lab.collector(listen=None, region=None, control=None, name="here")
    lab.aggregator(region=None, control=None)
    wait_for(lambda: query(lab.path("kmetric.db"), "SELECT 1 FROM meminfo WHERE node = 'here'"))
    assert "healthy" in lab.run("kmetric", "status", check=False).stdout


def test_auto_says_which_transport_it_took_and_rdma_takes_no_other(lab):
    nodes = lab.simulate(1)
    auto = lab.aggregator(producers=nodes.address)
    strict = lab.aggregator(producers=nodes.address, transport="rdma")
    auto.wait_for_log(r"connected over tcp \(no RDMA: loopback")
    assert members(auto, "producers")[0]["transport"] == "tcp"
    producer, = wait_for_states(strict, "producers", "down")
    assert "RDMA" in producer["reason"] and not producer["samples"]


def test_a_chain_of_three_levels_with_two_paths_to_each_node(lab):
    cluster = Cluster(lab, cpus=3)
    first = [cluster.aggregator(listen=True) for _ in range(2)]
    second = cluster.aggregator([each.address for each in first], listen=True)
    top = cluster.storing(second.address)
    cluster.catch_up()
    for level in *first, second:
        for seen in lab.ls(host=level.address), lab.ls(region=level.region):
            assert len(seen) == 2 * cluster.stores.nr_nodes
    assert len(lab.ls(region=top.region)) == 2 * cluster.stores.nr_nodes
    cluster.finish(top)
    exactly.check_unbroken(cluster.stores.database, "cpu")


def test_a_path_that_keeps_only_the_latest_takes_nothing_from_one_that_keeps_all(lab):
    cluster = Cluster(lab, 1)
    whole = cluster.aggregator(listen=True, interval="1s")
    thinned = cluster.aggregator(listen=True, latest=True, interval="100ms")
    top = cluster.storing(whole.address)
    cluster.catch_up()
    top.ctl("producer", "add", thinned.address)
    wait_for(lambda: [each["sets"] for each in members(top, "producers")] == [1, 1])
    cluster.let_pass(50)
    cluster.finish(top)

    top.start().ctl("producer", "add", thinned.address)
    whole.stop()
    goal = cluster.generation() + 2
    wait_for(lambda: cluster.stores.reached() >= goal, "the thinned path to be used")


def test_a_last_private_sample_is_sent_when_due_though_no_heartbeat_was_asked_for(lab):
    """As under RDMA, for a set that is pulled less often than the others."""
    site = Site(lab, interval="1h", free_running=True)
    with (Program(lab) as program,
          socket.create_connection(endpoint(site.collector.address), DEADLINE) as peer):
        program.do("publish rare", "set count 4")
        reader = peer.makefile("rb")
        peer.sendall(wire.hello(wire.PULLER, 0)
                     + wire.frame(wire.STREAM, struct.pack("<QII", 20_000_000, 2, 0)))
        ring, entry = wire.next_frame(reader, wire.RING)
        head, incarnation, first = struct.unpack_from("<Q16xQ32xQ", entry)
        wire.next_frame(reader, wire.ROUND)
        want = struct.pack("<4Q8x", incarnation, first, head + 1, 2_000_000_000)
        peer.sendall(wire.frame(wire.WANT, want, ring))
        program.do("unpublish")
        assert struct.unpack_from("<Q", wire.next_frame(reader, wire.SAMPLE)[1]) == (head + 1,)


def test_a_node_that_dials_in_probes_a_silent_connection_well_within_the_span(lab):
    """Under RDMA it never writes, so nothing else tells it that the other machine has died."""
    key, door = lab.key(), lab.address()
    top = lab.aggregator(key=key, accept=door, interval="1h", latest=True)
    lab.collector(key=key, dial=door, samplers="loadavg")
    wait_for_states(top, "producers", "connected")

    def seconds_to_probe():
        for line in Path("/proc/net/tcp").read_text().splitlines():
            _, _, far, state, _, timer, *_ = line.split()
            if far.endswith(f":{endpoint(door)[1]:04X}") and state == "01" and timer[:3] == "02:":
                return [int(timer[3:], 16) / os.sysconf("SC_CLK_TCK")]

    assert wait_for(seconds_to_probe)[0] <= 10


def test_a_remote_listing_ends_even_if_it_wants_no_set(lab):
    nodes = lab.simulate(1)
    result = lab.run("kmetric", "ls", "other", host=nodes.port, timeout="60s", check=False)
    assert "other" in result.stderr and "no answer" not in result.stderr


def test_data_crosses_a_one_way_firewall_in_either_direction(lab):
    """The node dials a bridge, which dials the top: nobody dials towards the node."""
    key, database = lab.key(), lab.path("a.db")
    bridge_door, top_door = lab.address(), lab.address()
    node = lab.collector(name="n1", key=key, dial=bridge_door, interval="50ms", history=2000,
                         samplers="loadavg")
    bridge = lab.aggregator(key=key, accept=bridge_door, dial=top_door, interval="50ms")
    top = lab.aggregator(key=key, accept=top_door, interval="50ms", store=f"sqlite:{database}")
    for _ in range(2):
        goal = wait_for(lambda: lab.ls(region=node.region))[0]["generation"] + 3
        wait_for(lambda: query(database, "SELECT 1 FROM loadavg WHERE generation = ?", goal))
        assert [each["name"] for each in members(top, "producers")] == ["n1@127.0.0.1"]
        bridge.kill()
        bridge.start()
    stored, = exactly.check_unbroken(database, "loadavg").values()
    assert stored[0] == 1 and not query(database, "SELECT * FROM gaps")


def test_sets_are_chosen_by_pattern_each_at_its_own_interval(lab):
    database, config = lab.path("a.db"), lab.path("a.conf")
    node = lab.collector(interval="20ms", history=3000, samplers="meminfo,vmstat,loadavg,cpu")
    config.write_text("sets = mem*\ninterval = 20ms\n"
                      "[sets rare]\nsets = load???\ninterval = 400ms\nlatest = yes\n"
                      "[sets elsewhere]\nsets = cpu\nnodes = other[1-9]\n")
    lower = lab.aggregator("-c", config, producers=node.address, listen=True)
    upper = lab.aggregator(producers=lower.address, interval="20ms", store=f"sqlite:{database}")
    wait_for(lambda: len(query(database, "SELECT 1 FROM loadavg")) >= 4)
    upper.stop()

    assert sorted(each["set"] for each in lab.ls(region=lower.region)) == ["loadavg", "meminfo"]
    exactly.check_unbroken(database, "meminfo")
    (count, first, last), = query(database, "SELECT count(*), min(time), max(time) FROM loadavg")
    assert count <= (last - first) / 0.4 + 3
    assert query(database, "SELECT * FROM gaps") == []


def test_a_mirror_that_stops_thinning_shows_later_losses(lab):
    cluster = Cluster(lab, 1, history=8, interval="50ms")
    config, database = lab.path("a.conf"), cluster.stores.database
    config.write_text("latest = yes\n")
    lower = lab.aggregator("-c", config, producers=cluster.nodes.address, listen=True,
                           interval="200ms")
    upper = cluster.storing(lower.address)
    wait_for(cluster.stores.reached)
    config.write_text("latest = no\n")
    lower.ctl("reload")
    cluster.catch_up()
    with upper.frozen(), lower.frozen():
        cluster.let_pass(30)
    wait_for(lambda: query(database, "SELECT 1 FROM gaps WHERE nr_lost >= 15"))


def test_a_set_that_changes_shape_loses_nothing_at_any_level(lab):
    database, proc = lab.path("a.db"), lab.path("root/proc")
    proc.mkdir(parents=True)

    def give_cpus(count):
        lines = [f"cpu{number} {number} 0 0 0 0 0 0 0 0 0\n" for number in range(count)]
        descriptor = os.open(proc / "stat", os.O_WRONLY | os.O_CREAT)
        os.write(descriptor, "".join(["cpu 9 0 0 0 0 0 0 0 0 0\n", *lines]).encode())
        os.close(descriptor)
        wait_for(lambda: not lab.daemons or any(
            len(each["rows"]) == count + 1 for each in lab.ls(region=lab.daemons[0].region)))

    give_cpus(1)
    node = lab.collector(root=lab.path("root"), samplers="cpu", interval="20ms", history=3000)
    lower = lab.aggregator(producers=node.address, interval="20ms", listen=True)
    upper = lab.aggregator(producers=lower.address, interval="20ms", store=f"sqlite:{database}")
    give_cpus(8)
    with lower.frozen():
        give_cpus(30)
        give_cpus(100)
    with upper.frozen():
        give_cpus(300)
    wait_for(lambda: query(database, "SELECT 1 FROM cpu WHERE instance = 'cpu299'"))
    upper.stop()

    stored, = exactly.check_unbroken(database, "cpu").values()
    assert stored[0] == 1 and not query(database, "SELECT * FROM gaps")
    assert not query(database, "SELECT * FROM cpu WHERE instance NOT IN ('cpu', 'cpu' || user)")


def test_the_mirror_shows_a_lost_node_as_stale_and_then_its_successor(lab):
    nodes = lab.simulate(1, interval="20ms")
    aggregator = lab.aggregator(producers=nodes.address, interval="20ms", listen=True)

    def states():
        listing = lab.run("kmetric", "ls", region=aggregator.region, check=False).stdout
        return [line.split()[-1] for line in listing.splitlines()[1:]]

    wait_for(lambda: states() == ["live"])
    nodes.kill()
    wait_for(lambda: states() == ["stale"])
    nodes.start()
    wait_for(lambda: states() == ["live"])
    assert aggregator.status()["sets"] == 1


def test_a_mirror_that_is_out_of_room_says_so_and_the_stores_lose_nothing(lab):
    cluster = Cluster(lab, 3, metrics=1500, history=600)
    aggregator = cluster.storing(listen=True, region_size="1M")
    cluster.lab.simulate(40, first=100, metrics=1600, history=2)
    aggregator.ctl("producer", "add", lab.daemons[-1].address)
    aggregator.wait_for_log("no room .* --region-size")
    wait_for(lambda: not aggregator.status()["healthy"])
    wait_for(lambda: len(query(cluster.stores.database, "SELECT DISTINCT node FROM sim")) == 43)


MISTAKES = {
    "option": (["--intervall", "1s"], "--intervall"),
    "duration": (["--interval", "5"], "--interval"),
    "transport": (["--transport", "udp"], "udp"),
    "port": (["--producers", "127.0.0.1:70000"], "70000"),
    "range": (["--producers", "127.0.0.1:[9-1]"], "9-1"),
    "config key": (["-c", "typo.conf"], "typo.conf:2"),
    "store option": (["-c", "store.conf"], "store.conf:3"),
    "missing config": (["-c", "none.conf"], "none.conf"),
    "missing key": (["--key", "none.key"], "none.key"),
    "bad key": (["--key", "typo.conf"], "64 hex digits"),
    "open key": (["--key", "open.key"], "chmod 600"),
    "store kind": (["--store", "sqlight:a.db"], "sqlight"),
    "store path": (["--store", "sqlite:none/a.db"], "none/a.db"),
    "store that is no database": (["--store", "sqlite:typo.conf"], "typo.conf"),
    "csv path": (["--store", "csv:typo.conf"], "typo.conf"),
    "store twice": (["--store", "csv:a", "--store", "csv:a"], "twice"),
    "region that is another file": (["--region", "typo.conf"], "not a region"),
    "every interface without a key": (["--listen", ":0"], "needs --key"),
    "accepting without a key": (["--accept", "127.0.0.1:0"], "needs --key"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_gets_one_clear_message(lab, mistake):
    typo = "interval = 1s\nproducer = 127.0.0.1\n"
    lab.path("typo.conf").write_text(typo)
    lab.path("store.conf").write_text("[store a]\nstore = csv:a\nrolover = 1h\n")
    lab.key("open.key").chmod(0o644)
    words, cause = MISTAKES[mistake]
    result = lab.run("kmetric-aggregator", *words, check=False)
    assert result.returncode > 0 and len(result.stderr.splitlines()) == 1 and cause in result.stderr
    assert lab.path("typo.conf").read_text() == typo


def test_a_port_or_a_store_that_is_taken_is_refused(lab):
    nodes = lab.simulate(1)
    first = lab.aggregator(producers=nodes.address, store="sqlite:a.db", listen=True)
    for options, cause in [({"listen": first.address}, "Address already in use"),
                           ({"region": first.region}, "running process"),
                           ({"store": "sqlite:a.db"}, "a.db")]:
        result = lab.run("kmetric-aggregator", check=False, producers=nodes.address, **options)
        assert result.returncode > 0 and cause in result.stderr
    socket.create_connection(endpoint(first.address)).close()


@pytest.mark.parametrize("scheme", ["", "tls://"])
def test_a_stopping_collector_sends_what_has_not_been_pulled_yet(lab, scheme):
    key, database = lab.key(), lab.path("a.db")
    node = lab.collector(key=key, listen=scheme + lab.address(), samplers="loadavg",
                         interval="100ms", history=3000)
    wait_for(lambda: [each for each in lab.ls(region=node.region) if each["generation"]])
    lab.aggregator(key=key, producers=node.address, interval="1h", store=f"sqlite:{database}")
    (stored,), *_ = wait_for(
        lambda: query(database, "SELECT generation FROM loadavg ORDER BY 1 DESC"))
    wait_for(lambda: lab.ls(region=node.region)[0]["generation"] >= stored + 5)
    node.stop()
    wait_for(lambda: query(database, "SELECT 1 FROM loadavg WHERE generation = ?", stored + 5))
