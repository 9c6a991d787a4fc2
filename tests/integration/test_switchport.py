# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The switchport plugin, on a subnet that ibsim simulates."""

import pytest
from support import fabric
from support.daemons import query, wait_for
from support.node import Node

pytestmark = pytest.mark.skipif(not fabric.AVAILABLE, reason="no ibsim or OpenSM")

CONFIG = "[sampler switchport]\ninterval = 50ms\ntimeout = 1s\nrediscover = {}\n"
# The sampler's own queries cross the links too.
OWN_TRAFFIC = 10**8


@pytest.fixture
def subnet(lab):
    with fabric.Fabric(lab, nr_leaves=2, nr_hosts=2) as subnet:
        yield subnet
        for daemon in lab.daemons:
            daemon.stop()


def by_name(rows):
    return {(row["switch"], int(label.split("/")[1])): row | {"label": label}
            for label, row in rows.items()}


def until(node, port, condition):
    return by_name(node.until("switchport", lambda rows: condition(by_name(rows).get(port, {}))))


def test_ports_have_their_peers_rates_and_counters(lab, subnet):
    for field in ("PortCountersExtended.PortXmitData=1099511627776",
                  "PortCountersExtended.PortRcvData=5000000000",
                  "PortCounters.PortXmitWait=4000000000", "PortCounters.SymbolErrorCounter=7"):
        subnet.command(f'PerformanceSet "leaf2"[1] {field}')
    node = subnet.start(Node(lab), config=CONFIG.format("5m"))
    database = lab.path("a.db")
    lab.aggregator(producers=node.collector.address, interval="50ms", store=f"sqlite:{database}")
    node.advance("switchport")
    ports = by_name(node.rows("switchport"))
    assert len(ports) == 9
    uplink = ports["leaf2", 1]
    assert 0 <= uplink["port_xmit_data"] - 4 * 2**40 < OWN_TRAFFIC
    assert 0 <= uplink["port_rcv_data"] - 20 * 10**9 < OWN_TRAFFIC
    assert (uplink["port_xmit_wait"], uplink["symbol_error"]) == (4000000000, 7)
    assert (uplink["peer"], uplink["rate"], uplink["state"]) == (ports["spine", 2]["label"], 100, 4)
    assert (ports["leaf2", 3]["peer"], ports["leaf2", 3]["rate"]) == ("h2-2/1", 10)
    assert set(ports["spine", 3]) == {"label", "switch", "state"}

    subnet.command('PerformanceSet "leaf2"[3] PortCountersExtended.PortXmitData=12500000')
    [(percent, seconds)] = wait_for(lambda: query(
        database, "SELECT xmit, seconds FROM switchport_percent WHERE instance = ? AND xmit > 0",
        ports["leaf2", 3]["label"]))
    assert percent / 100 * seconds * 10e9 / 8 == pytest.approx(50e6, rel=1e-3)
    assert "switchport" in lab.run("kmetric", "report", "links", db=database).stdout

    subnet.command('PerformanceSet "leaf2"[1] PortCounters.PortXmitWait=4294967295')
    uplink = until(node, ("leaf2", 1), lambda port: "port_xmit_wait" not in port)["leaf2", 1]
    assert uplink["symbol_error"] == 7
    node.reaches("switchport", "running", f"port_xmit_wait of {uplink['label']}")


def test_a_silent_switch_has_missing_values_until_it_is_back(lab, subnet):
    node = subnet.start(Node(lab), config=CONFIG.format("5m").replace("1s", "50ms"))
    until(node, ("leaf2", 2), lambda port: "port_xmit_data" in port)
    subnet.command('Error "leaf2" 100')
    node.reaches("switchport", "running", 'do not answer: 1, such as "leaf2"')
    node.advance("switchport", 5)
    ports = until(node, ("leaf1", 2), lambda port: "port_xmit_data" in port)
    assert set(ports["leaf2", 2]) == {"label", "switch", "peer"}
    subnet.command('Error "leaf2" 0')
    until(node, ("leaf2", 2), lambda port: "port_xmit_data" in port)


def test_a_moved_cable_is_discovered(lab, subnet):
    node = subnet.start(Node(lab), config=CONFIG.format("200ms"))
    until(node, ("leaf2", 3), lambda port: port.get("peer") == "h2-2/1")
    subnet.command('Unlink "leaf2"[3]')
    subnet.command('Link "spine"[3] "h2-2"[1]')
    ports = until(node, ("spine", 3), lambda port: port.get("peer") == "h2-2/1")
    assert set(ports["leaf2", 3]) == {"label", "switch", "state"}


def test_it_needs_no_section_and_says_what_is_wrong(lab, subnet):
    assert len(subnet.start(Node(lab)).rows("switchport")) == 9
    node = subnet.start(Node(lab), config="[sampler switchport]\ndevice = absent0\n")
    wait_for(lambda: "cannot open absent0" in node.status("switchport")["reason"])
    node.configure("[sampler switchport]\ntimeout = soon\n")
    assert "timeout:" in lab.run("kmetric-collector", "-c", "collector.conf", check=False).stderr
