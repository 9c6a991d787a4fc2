# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Changing a running aggregator: `kmetric ctl`, SIGHUP and --check."""

import json
import signal

from support.cluster import Cluster, members, wait_for_states
from support.daemons import wait_for


def test_producers_and_stores_come_and_go_with_nothing_lost(lab):
    cluster = Cluster(lab)
    aggregator = lab.aggregator("-c", "/dev/null", interval="1h")

    def ctl(*words):
        lab.run("kmetric", "ctl", "--control", aggregator.control, *words)

    ctl("producer", "add", cluster.nodes.address)
    ctl("interval", cluster.interval)
    wait_for_states(aggregator, "producers", *["connected"] * 3)
    for spec in cluster.stores.specs:
        ctl("store", "add", spec, "queue-size=4M")
    cluster.catch_up()

    ctl("store", "remove", cluster.stores.specs[0])
    cluster.let_pass(10)
    ctl("producer", "remove", cluster.nodes.address)
    assert members(aggregator, "producers") == []
    cluster.let_pass(10)
    ctl("store", "add", cluster.stores.specs[0])
    ctl("producer", "add", cluster.nodes.address)
    cluster.finish(aggregator)


def test_a_wrong_command_is_refused_with_its_cause(lab):
    aggregator = lab.aggregator("-c", "/dev/null", store="csv:a")
    for words, cause in [("producer remove n1", "no producer n1"),
                         ("producer add n1:0", "port"),
                         ("producer add 127.0.0.1 east", "[producers east]"),
                         ("store add csv:a", "open already"),
                         ("store add csv:b colour=red", "colour"),
                         ("store add sqlite:none/a.db", "none/a.db"),
                         ("store remove csv:b", "no store csv:b"),
                         ("interval 0", "1ms"),
                         ("takeover", "standby")]:
        assert cause in aggregator.request(*words.split())["error"]
    assert [store["name"] for store in members(aggregator, "stores")] == ["csv:a"]


def test_a_reload_applies_a_good_config_and_refuses_a_bad_one(lab):
    cluster = Cluster(lab)
    config = lab.path("a.conf")
    sqlite, csv = cluster.stores.specs
    config.write_text(f"interval = 1h\nproducers = 127.0.0.1:{cluster.nodes.port}\n"
                      f"store = {sqlite}\n")
    aggregator = lab.aggregator("-c", config)

    good = (f"interval = 20ms\nstore = {sqlite}\n[store text]\nstore = {csv}\n"
            f"[producers all]\nproducers = {cluster.nodes.address}\ntransport = tcp\n")
    config.write_text(good)
    aggregator.signal(signal.SIGHUP)
    aggregator.wait_for_log("reloaded")
    cluster.catch_up()

    for bad, cause in [(good + "colour = red\n", "a.conf:8"),
                       ("listen = 127.0.0.1:0\n" + good, '"listen" takes a restart'),
                       ("store = sqlite:none/a.db\n", "none/a.db")]:
        config.write_text(bad)
        start = len(aggregator.log())
        aggregator.signal(signal.SIGHUP)
        aggregator.wait_for_log("old configuration stays: .*" + cause, start)
        assert sorted(store["name"] for store in members(aggregator, "stores")) == [csv, sqlite]
        assert len(members(aggregator, "producers")) == 3
    cluster.finish(aggregator)


def test_check_validates_a_config_and_touches_nothing(lab):
    config = lab.path("a.conf")
    config.write_text("producers = n[1-9]\nstore = sqlite:a.db\n")
    assert "good" in lab.run("kmetric-aggregator", "--check", "-c", config).stdout
    assert not lab.path("a.db").exists()
    config.write_text("[sets a]\ninterval = 1s\n")
    result = lab.run("kmetric-aggregator", "--check", "-c", config, check=False)
    assert result.returncode and "a.conf:1" in result.stderr


def test_a_standby_is_switched_by_hand(lab):
    cluster = Cluster(lab, 1)
    aggregator = cluster.storing(standby=True)
    wait_for_states(aggregator, "producers", "standby")
    wait_for(lambda: members(aggregator, "producers")[0]["pulls"] > 10)
    assert members(aggregator, "producers")[0]["samples"] == 0

    aggregator.ctl("takeover")
    cluster.catch_up()
    aggregator.ctl("standby")
    before = wait_for_states(aggregator, "producers", "standby")[0]["samples"]
    cluster.let_pass(10)
    assert members(aggregator, "producers")[0]["samples"] == before
    aggregator.ctl("takeover")
    cluster.finish(aggregator)


def test_status_gives_a_health_check_its_exit_code(lab):
    nodes = lab.simulate(2, interval="20ms")
    aggregator = lab.aggregator(producers=nodes.address, interval="20ms", store="csv:a")

    def status():
        return lab.run("kmetric", "status", "--json", control=aggregator.control, check=False)

    wait_for(lambda: status().returncode == 0 and members(aggregator, "producers")[0]["samples"])
    producer = members(aggregator, "producers")[0]
    assert abs(producer["skew_s"]) < 30 and -1 < producer["lag_s"] < 30 and producer["sets"] == 1
    nodes.kill()
    wait_for(lambda: status().returncode == 1 and "Connection refused" in status().stdout)
    assert json.loads(status().stdout)
