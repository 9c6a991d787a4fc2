# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Every sample is stored exactly once, whatever dies. tests/guest runs these over RDMA too."""

import contextlib
import random
import resource
import sqlite3
import time

import pytest
from support import exactly
from support.cluster import LARGE, SOAK, Cluster, members, wait_for_states
from support.daemons import RDMA_HOST, query, wait_for

OUTAGE = 20 if RDMA_HOST and not SOAK else 60  # samples


def test_aggregators_killed_at_random_moments_at_either_level(lab):
    cluster = Cluster(lab)
    lower = cluster.aggregator(listen=True)
    upper = cluster.storing(lower.address)
    moments = random.Random(1)
    cluster.catch_up()
    for _ in range(100 if SOAK else 6 if RDMA_HOST else 16):
        victim = moments.choice([lower, upper, upper])
        victim.kill()
        victim.start(wait=False)
        # Not a wait for anything: this picks the moment, from start-up to a later commit.
        time.sleep(moments.uniform(0, 2.5 if SOAK or RDMA_HOST else 0.45))
    cluster.finish(upper)


def test_an_outage_within_the_ring(lab):
    cluster = Cluster(lab)
    aggregator = cluster.storing()
    cluster.catch_up()
    aggregator.kill()
    cluster.let_pass(OUTAGE)
    cluster.finish(aggregator.start())


def test_a_stopping_aggregator_pulls_once_more(lab):
    cluster = Cluster(lab, 1)
    cluster.let_pass(1)
    aggregator = cluster.storing(interval="1h")
    wait_for(cluster.stores.reached)
    cluster.let_pass(3)
    goal = cluster.generation()
    aggregator.stop()
    assert cluster.stores.reached() >= goal
    cluster.stores.check()


def test_a_frozen_aggregator_at_either_level(lab):
    cluster = Cluster(lab)
    lower = cluster.aggregator(listen=True)
    upper = cluster.storing(lower.address)
    for victim in lower, upper:
        cluster.catch_up()
        with victim.frozen():
            cluster.let_pass(OUTAGE // 2)
    cluster.finish(upper)


def test_a_frozen_node_shows_in_status_and_delays_no_other(lab):
    cluster = Cluster(lab, 1)
    frozen = lab.simulate(1, first=2, interval=cluster.interval, metrics=cluster.stores.nr_metrics)
    cluster.stores.nr_nodes = 2
    aggregator = cluster.storing([cluster.nodes.address, frozen.address])
    cluster.stores.wait_for(2)
    with frozen.frozen():
        # Over RDMA it can still be read, and is merely late.
        wait_for_states(aggregator, "producers", "connected", "late" if RDMA_HOST else "down")
        goal = cluster.generation()
        wait_for(lambda: query(cluster.stores.database, "SELECT 1 FROM sim WHERE node = 'sim00001'"
                               " AND generation = ?", goal))
        stopped_at = cluster.stores.reached()
    cluster.stores.wait_for(stopped_at + 5)
    aggregator.stop()
    cluster.stores.check()


def test_stores_that_cannot_grow_and_then_can(lab):
    cluster = Cluster(lab)
    aggregator = cluster.storing()
    cluster.catch_up()
    limits = resource.prlimit(aggregator.pid, resource.RLIMIT_FSIZE)
    size = (cluster.stores.csv / "sim.csv").stat().st_size
    resource.prlimit(aggregator.pid, resource.RLIMIT_FSIZE, (size + 100, limits[1]))
    failing = wait_for_states(aggregator, "stores", "failing", "failing")
    assert all(store["reason"] and not store["healthy"] for store in failing)
    cluster.let_pass(OUTAGE // 2)
    resource.prlimit(aggregator.pid, resource.RLIMIT_FSIZE, limits)
    cluster.finish(aggregator)


@contextlib.contextmanager
def locked(database):
    with contextlib.closing(sqlite3.connect(database, timeout=60, isolation_level=None)) as db:
        db.execute("BEGIN EXCLUSIVE")
        yield


def test_a_locked_database_holds_up_no_other_store(lab):
    cluster = Cluster(lab)
    aggregator = cluster.storing()
    cluster.catch_up()
    with locked(cluster.stores.database):
        store, = (each for each in wait_for_states(aggregator, "stores", "failing", "running")
                  if not each["healthy"])
        assert "locked" in store["reason"]
        goal = cluster.generation() + 5
        wait_for(lambda: cluster.stores.csv_reached() >= goal)
    cluster.finish(aggregator)


def test_a_store_whose_queue_overflows_reads_again_from_the_nodes(lab):
    cluster = Cluster(lab, 8 if LARGE else 2, metrics=1500)
    aggregator = cluster.storing(queue_size="1M")
    cluster.catch_up()
    with locked(cluster.stores.database):
        wait_for(lambda: members(aggregator, "stores")[0]["sets_behind"] == cluster.stores.nr_nodes)
        cluster.let_pass(10)
        assert members(aggregator, "stores")[0]["queued_bytes"] <= 1 << 20
    cluster.finish(aggregator)


@pytest.mark.parametrize("fault", ["killed", "frozen"])
def test_a_standby_takes_over_and_hands_back(lab, fault):
    cluster = Cluster(lab)
    primary = cluster.aggregator(listen=True)
    standby = cluster.aggregator(listen=True, standby_for=primary.address)
    upper = cluster.storing([primary.address, standby.address])
    cluster.catch_up()
    wait_for_states(standby, "producers", *["standby"] * cluster.stores.nr_nodes)

    with primary.frozen():
        if fault == "killed":
            primary.kill()
        wait_for_states(standby, "standby", "active")
        cluster.catch_up()
    if fault == "killed":
        primary.start()
    wait_for_states(standby, "standby", "standby")
    cluster.finish(upper)


def test_an_outage_longer_than_the_ring_leaves_a_true_gap(lab):
    cluster = Cluster(lab, 1, history=8, interval="100ms")
    database = cluster.stores.database
    aggregator = cluster.storing()
    wait_for(cluster.stores.reached)
    aggregator.stop()
    last = cluster.stores.reached()
    cluster.let_pass(20)
    aggregator.start()
    wait_for(lambda: cluster.stores.reached() > last)
    producer, = members(aggregator, "producers")
    aggregator.stop()

    exactly.check_unbroken(database, "sim")
    exactly.check_sim_values(database, cluster.stores.nr_metrics)
    (reason, start, end, nr_lost), = query(
        database, "SELECT reason, start_time, end_time, nr_lost FROM gaps"
        " WHERE first_generation = ?", last + 1)
    assert reason == "overrun" and nr_lost >= 12 and producer["lost"] >= nr_lost
    assert [(start,), (end,)] == query(database, "SELECT time FROM sim WHERE generation IN (?, ?)"
                                       " ORDER BY 1", last, last + nr_lost + 1)


def test_a_restart_is_dated_truly_when_it_is_caught_up_on_through_a_mirror(lab):
    cluster = Cluster(lab, 1)
    database = cluster.stores.database
    lower = cluster.aggregator(listen=True)
    upper = cluster.storing(lower.address)
    cluster.catch_up()
    upper.stop()
    for restart in True, False:
        goal = cluster.generation() + 10
        wait_for(lambda: [each for each in lab.ls(region=lower.region)
                          if goal <= each["generation"] <= cluster.generation()])
        if restart:
            cluster.nodes.stop()
            cluster.nodes.start()
            wait_for(lambda: lower.log().count("connected over") == 2)
    upper.start()
    (reason, start, end, nr_lost), = wait_for(
        lambda: query(database, "SELECT reason, start_time, end_time, nr_lost FROM gaps"))
    upper.stop()

    assert len(exactly.check_unbroken(database, "sim")) == 2
    exactly.check_sim_values(database, cluster.stores.nr_metrics)
    old, new = query(database, "SELECT min(time), max(time) FROM sim GROUP BY incarnation"
                               " ORDER BY 1")
    assert (reason, start, end, nr_lost) == ("restart", old[1], new[0], 0)
