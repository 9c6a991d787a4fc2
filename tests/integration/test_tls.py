# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""tls:// encrypts a hop, and costs nothing where it is not used."""

import ssl
import subprocess
from pathlib import Path

import pytest
from support.cluster import Cluster, members, wait_for_states
from support.daemons import wait_for
from support.proxy import Proxy, Server


def maps_openssl(daemon):
    return "libssl" in Path(f"/proc/{daemon.pid}/maps").read_text()


@pytest.mark.parametrize("dialler", ["upper", "lower"])
def test_a_hop_is_encrypted_and_loses_nothing(lab, dialler):
    key, door = lab.key(), lab.address()
    cluster = Cluster(lab, key=key, metrics=600)
    cluster.let_pass(60)
    with Proxy(door) as proxy:
        if dialler == "upper":
            lower = cluster.aggregator(key=key, listen=f"tls://{door}")
            upper = cluster.storing(f"tls://{proxy.address}", key=key)
            wait_for(lambda: len(lab.ls(host=f"tls://{door}", key=key)) == 3)
        else:
            lower = cluster.aggregator(key=key, dial=f"tls://{proxy.address}")
            upper = lab.aggregator(key=key, accept=f"tls://{door}", interval=cluster.interval,
                                   store=cluster.stores.specs)
        cluster.catch_up()
        assert "encrypted" in members(upper, "producers")[0]["reason"]
        assert maps_openssl(lower) and not maps_openssl(cluster.nodes)
        lower.kill()
        lower.start()
        cluster.finish(upper)
        assert len(proxy.seen) > 500_000 and b"sim0000" not in proxy.seen


def test_a_collector_maps_openssl_only_when_asked(lab):
    key = lab.key()
    plain = lab.collector(key=key)
    secure = lab.collector(key=key, listen=f"tls://{lab.address()}", interval="20ms")
    wait_for(lambda: lab.ls(host=secure.address, key=key))
    assert maps_openssl(secure) and not maps_openssl(plain)


def test_a_mismatch_names_its_cause(lab):
    key, door = lab.key(), lab.address()
    lab.collector(key=key, listen=f"tls://{door}")
    plain = lab.collector(key=key)
    for host, own_key, cause in [(f"tls://{door}", lab.key("other"), "same key"),
                                 (f"tls://{plain.address}", key, "both sides need tls://"),
                                 (f"tls://{door}", None, "needs --key")]:
        result = lab.run("kmetric", "ls", host=host, key=own_key, check=False)
        assert result.returncode and cause in result.stderr
    assert lab.run("kmetric", "ls", host=door, key=key, check=False).returncode


def test_a_certificate_is_no_substitute_for_the_key(lab):
    pem = lab.path("self.pem")
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=x",
                    "-keyout", pem, "-out", pem], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    heard = []
    with Server(lambda peer: heard.append(context.wrap_socket(peer, True).recv(99))) as impostor:
        aggregator = lab.aggregator(producers=f"tls://{impostor.address}", key=lab.key())
        producer, = wait_for_states(aggregator, "producers", "down")
    assert "certificate verify failed" in producer["reason"] and not heard
