# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Bad networks, bad nodes and peers without the key harm nobody else."""

import contextlib
import os
import random
import resource
import socket
import struct

import pytest
from support import exactly
from support.cluster import Cluster, members, wait_for_states
from support.costs import cpu_ns
from support.daemons import query, wait_for
from support.proxy import Proxy, Server, endpoint
from support.wire import (EXPORTER, HELLO, PROOF, PULLER, RDMA_ASK, REFUSAL, RING, STREAM, frame,
                          frames, hello)


def converse(address, words):
    """All that the daemon says before it hangs up."""
    heard = b""
    with socket.create_connection(endpoint(address), timeout=60) as peer:
        peer.sendall(words)
        with contextlib.suppress(ConnectionResetError):
            while data := peer.recv(1 << 16):
                heard += data
    return heard


def test_a_partition_loses_nothing(lab):
    cluster = Cluster(lab, 1)
    with Proxy(f"127.0.0.1:{cluster.nodes.port}") as proxy:
        aggregator = cluster.storing(proxy.address)
        cluster.catch_up()
        with proxy.partitioned():
            producer, = wait_for_states(aggregator, "producers", "down")
            assert "silent" in producer["reason"]
        cluster.finish(aggregator)


def test_corrupted_samples_are_never_stored_and_are_read_again(lab):
    cluster = Cluster(lab, 1, metrics=194)
    chance = random.Random(2)

    def corrupt(data):
        """Anywhere after the first header, whose length would only stall the link for seconds."""
        if len(data) < 1000 or len(data) > 2000 or chance.random() > 0.25:
            return data
        place = chance.randrange(4, 1000)
        return data[:place] + bytes([data[place] ^ 1 << chance.randrange(8)]) + data[place + 1:]

    with Proxy(f"127.0.0.1:{cluster.nodes.port}", corrupt) as proxy:
        aggregator = cluster.storing(proxy.address)
        wait_for(lambda: members(aggregator, "producers")[0]["torn"] >= 15)
        cluster.catch_up()
        aggregator.stop()
    exactly.check_unbroken(cluster.stores.database, "sim")
    exactly.check_sim_values(cluster.stores.database, 194)
    # Only one that is damaged four times running is given up.
    assert sum(lost for lost, in query(cluster.stores.database, "SELECT nr_lost FROM gaps")) <= 2


def test_nodes_that_are_mute_or_send_rubbish_delay_no_other(lab):
    cluster = Cluster(lab)
    noise = random.Random(3)

    def babble(opening, kind):
        def serve(connection):
            connection.sendall(opening)
            for _ in range(200):
                rubbish = noise.randbytes(8 * noise.randrange(60))
                connection.sendall(frame(kind or noise.randrange(4, 16), rubbish))
            connection.recv(1)
        return serve

    with (Server(lambda connection: None) as mute,
          Server(babble(b"HTTP/1.1 400 Bad Request\r\n\r\n", None)) as web,
          Server(babble(hello(EXPORTER, 0), None)) as any_frames,
          Server(babble(hello(EXPORTER, 0), RING)) as bad_rings):
        # An empty label makes a name that fails without a query leaving this machine.
        bad = [mute.address, web.address, any_frames.address, bad_rings.address, "no..such:1"]
        aggregator = cluster.storing([*bad, cluster.nodes.address], transport="tcp")
        cluster.catch_up()

        def reasons():
            return {each["name"]: each["reason"] for each in members(aggregator, "producers")}

        wait_for(lambda: "protocol" in reasons()[web.address]
                 and "cannot resolve" in reasons()["no..such:1"]
                 and "damaged" in reasons()[bad_rings.address])
        cluster.finish(aggregator)
    assert len(aggregator.log().splitlines()) < 40


def test_a_standby_refuses_sets_from_the_primary_that_it_only_watches(lab):
    cluster = Cluster(lab, 1)
    heartbeat, everything = (struct.pack("<QII", 250_000_000, regions, 1) for regions in (0, 3))
    with Proxy(f"127.0.0.1:{cluster.nodes.port}") as proxy:
        proxy.alter_requests = lambda data: data.replace(heartbeat, everything)
        standby = cluster.aggregator(standby_for=proxy.address)
        wait_for(lambda: "not asked for" in (members(standby, "standby")[0]["reason"] or ""))


def test_a_peer_without_the_key_learns_nothing(lab):
    node = lab.collector(name="secretive", key=lab.key(), interval="20ms")
    requests = frame(RDMA_ASK) + frame(STREAM, struct.pack("<QII", 10**6, 3, 1))
    for opening in [b"", hello(PULLER, 0), hello(PULLER, 1),
                    hello(PULLER, 1) + frame(PROOF, bytes(32))]:
        kinds = {kind for kind, _ in frames(converse(node.address, opening + requests))}
        assert kinds <= {HELLO, REFUSAL}

    for key, cause in [(None, "no --key"), (lab.key("other"), "keys differ")]:
        result = lab.run("kmetric", "ls", host=node.address, key=key, check=False)
        assert result.returncode and cause in result.stderr and "secretive" not in result.stdout


def test_a_recorded_conversation_cannot_be_played_again(lab):
    key, door = lab.key(), lab.address()
    aggregator = lab.aggregator(key=key, accept=door, interval="20ms")
    said = bytearray()

    def record(connection):
        said.extend(connection.recv(1 << 16))
        connection.sendall(hello(PULLER, 1))
        said.extend(connection.recv(1 << 16))

    with Server(record) as impostor:
        node = lab.collector(key=key, dial=impostor.address)
        wait_for(lambda: len(said) >= len(hello(EXPORTER, 1)) + 48)
        node.stop()
    assert [kind for kind, _ in frames(bytes(said))][:2] == [HELLO, PROOF]
    assert {kind for kind, _ in frames(converse(door, bytes(said[:112])))} <= {HELLO, REFUSAL}
    assert members(aggregator, "producers") == [] and aggregator.status()["sets"] == 0


def test_an_aggregator_with_a_key_takes_nothing_from_a_node_without_it(lab):
    keyless, other = lab.simulate(1), lab.simulate(1, key=lab.key("other"))
    aggregator = lab.aggregator(producers=[keyless.address, other.address], key=lab.key())
    found = wait_for_states(aggregator, "producers", "down", "down")
    assert "no --key" in found[0]["reason"] and "keys differ" in found[1]["reason"]
    assert aggregator.status()["sets"] == 0


@pytest.mark.parametrize("nr_files", [None, 48])
def test_idle_connections_stop_nothing_and_flood_no_log(lab, nr_files):
    cluster = Cluster(lab)
    own_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (own_limit, own_limit))
    limit = nr_files and {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE,
                                                                   (nr_files, nr_files))}
    lower = cluster.aggregator(listen=True, popen=limit)
    assert ("open files" in lower.log()) == bool(nr_files)
    wait_for_states(lower, "producers", *["connected"] * 3)

    with contextlib.ExitStack() as crowd:
        for _ in range(5000):
            crowd.enter_context(socket.create_connection(endpoint(lower.address)))
        upper = cluster.storing(lower.address)
        cluster.catch_up()
        assert len(os.listdir(f"/proc/{lower.pid}/fd")) < 300
        # It does not spin: 50 samples take a second or more, and it uses a fraction of that.
        before = cpu_ns(lower)
        cluster.let_pass(50)
        assert cpu_ns(lower) - before < 0.5e9
    cluster.finish(upper)
    assert len(lower.log().splitlines()) < 30
