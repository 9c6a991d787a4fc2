# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The aggregator's /metrics, read by hand, by promtool and by a real Prometheus."""

import contextlib
import http.client
import json
import re
import shutil
import socket
import subprocess
from pathlib import Path
from urllib.parse import urlencode

import pytest
from support import sim
from support.daemons import DEADLINE, Daemon, wait_for

needs_prometheus = pytest.mark.skipif(not shutil.which("promtool"), reason="no Prometheus")

ODD_NODE = 'n"1\\,<script>`é`'
ODD_ROW = 'a"b\\c\nd'
NODE_FILES = {
    "proc/meminfo": "MemFree: 1000 kB\nActive(anon): 3 kB\nHugePages_Total: 7\n",
    "proc/stat": "cpu 12305 0 7 9 0 0 0 0 0 0\ncpu0 12305 0 7 9 0 0 0 0 0 0\nctxt 5\n",
    "proc/loadavg": "0.25 0.50 1.75 1/100 42\n",
    "sys/class/infiniband/mlx5_0/ports/1/link_layer": "InfiniBand\n",
    "sys/class/infiniband/mlx5_0/ports/1/rate": "100 Gb/sec (4X EDR)\n",
    "sys/class/infiniband/mlx5_0/ports/1/counters/port_xmit_data": "1000\n",
    f"odd/{ODD_ROW}/values": "a.b 1\na-b 2\nplain 18446744073709551615\n",
    "secret/value": "99\n",
}
NODE_CONFIG = """
[sampler odd]
files = /odd/*/values
[sampler secret]
files = /secret/value
private = yes
"""


def get(address, path="/metrics", token=None, **query):
    with contextlib.closing(http.client.HTTPConnection(address, timeout=DEADLINE)) as client:
        client.request("GET", f"{path}?{urlencode(query, doseq=True)}",
                       headers={"Authorization": f"Bearer {token}"} if token else {})
        reply = client.getresponse()
        return reply.status, reply.read().decode()


def values(address, **query):
    """Maps each series, as it is written, to its value."""
    status, text = get(address, **query)
    assert status == 200, text
    pairs = [line.rsplit(" ", 2)[:2] for line in text.splitlines() if line[0] != "#"]
    assert len(dict(pairs)) == len(pairs)
    return dict(pairs)


def serve(lab, producer, **options):
    address = lab.address()
    aggregator = lab.aggregator(producers=producer.address, interval="50ms", prometheus=address,
                                **options)
    return aggregator, address


def connect(address, request=None):
    client = socket.socket()
    client.settimeout(DEADLINE)
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.connect(("127.0.0.1", int(address.split(":")[1])))
    if request:
        client.sendall(request)
    return client


def odd_node(lab, **options):
    for name, text in NODE_FILES.items():
        lab.path(f"root/{name}").parent.mkdir(parents=True, exist_ok=True)
        lab.path(f"root/{name}").write_text(text)
    lab.path("node.conf").write_text(NODE_CONFIG)
    collector = lab.collector("-c", "node.conf", name=ODD_NODE, root=lab.path("root"),
                              interval="50ms", samplers="meminfo,cpu,loadavg,infiniband,odd,secret")
    aggregator, address = serve(lab, collector, **options)
    return aggregator, address


def test_names_units_and_what_is_left_out(lab):
    aggregator, address = odd_node(lab)
    wait_for(lambda: aggregator.status()["sets"] == 6, "the private set and the five others")
    node = r'node="n\"1\\,<script>`é`"'
    wait_for(lambda: len(lab.ls(region=aggregator.region)) == 6)
    found = values(address)
    odd = {name: value for name, value in found.items() if name.startswith("kmetric_odd")}
    assert sorted(odd.values()) == ["1", "18446744073709551615", "2"]
    assert all(name.endswith(rf'{{{node},row="a\"b\\c\nd"}}') for name in odd)
    assert sum(bool(re.match(r"kmetric_odd_a_b__[0-9a-f]{12}\{", name)) for name in odd) == 2
    assert {name: value for name, value in found.items() if "meminfo" in name} == {
        f"kmetric_meminfo_mem_free_bytes{{{node}}}": "1024000",
        f"kmetric_meminfo_active_anon_bytes{{{node}}}": "3072",
        f"kmetric_meminfo_huge_pages_total_value{{{node}}}": "7",
    }
    assert found[f'kmetric_cpu_user_seconds_total{{{node},row="cpu0"}}'] == "123.05"
    assert found[f"kmetric_loadavg_load15{{{node}}}"] == "1.75"
    port = f'{node},row="mlx5_0/1"'
    assert found[f"kmetric_infiniband_port_xmit_data_bytes_total{{{port}}}"] == "4000"
    assert found[f"kmetric_infiniband_rate_bytes_per_second{{{port}}}"] == "12500000000"
    assert found[f'kmetric_infiniband_link_layer_info{{{port},value="InfiniBand"}}'] == "1"
    assert not [name for name in found if "secret" in name]
    # A name does not depend on what else was asked for.
    assert set(values(address, metrics="a.b")) < set(odd)


@needs_prometheus
def test_promtool_accepts_this_machine(lab):
    aggregator, address = serve(lab, lab.collector(interval="50ms"))
    wait_for(lambda: {"meminfo", "vmstat", "cpu", "netdev"} <=
             {name.split("_")[1] for name in values(address)})
    result = subprocess.run(["promtool", "check", "metrics"], input=get(address)[1], text=True,
                            capture_output=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


@needs_prometheus
def test_prometheus_gives_the_values_back(lab):
    token = lab.key("token")
    _, address = odd_node(lab, prometheus_token=token)
    lab.path("prometheus.yml").write_text(json.dumps({"scrape_configs": [{
        "job_name": "kmetric", "scrape_interval": "1s",
        "authorization": {"credentials_file": str(token)},
        "params": {"sets": ["meminfo", "odd"]},
        "static_configs": [{"targets": [address]}],
    }]}))
    web = lab.address()
    Daemon(lab, ["prometheus", "--config.file=prometheus.yml", f"--web.listen-address={web}",
                 "--storage.tsdb.path=tsdb"], "Server is ready").start()

    def ask(query):
        return json.loads(get(web, "/api/v1/query", query=query)[1])["data"]["result"]

    [free] = wait_for(lambda: ask("kmetric_meminfo_mem_free_bytes"))
    assert (free["metric"]["node"], free["value"][1]) == (ODD_NODE, "1024000")
    odd = wait_for(lambda: ask('{__name__=~"kmetric_odd_a_b.*"}'))
    assert sorted((s["metric"]["row"], s["value"][1]) for s in odd) == [(ODD_ROW, "1"),
                                                                        (ODD_ROW, "2")]
    assert not ask("kmetric_loadavg_load1")


def test_families_are_whole_and_each_node_gives_one_sample(lab):
    nodes = lab.simulate(40, interval="50ms", cpus=2)
    _, address = serve(lab, nodes)
    wait_for(lambda: len(values(address, metrics="m000")) == 40)
    text = get(address, sets="sim")[1]
    families = re.findall(r"^# TYPE (\S+)", text, re.M)
    assert families.pop() == "kmetric_job"
    assert len(set(families)) == len(families) == 194
    rows = {}
    for family, block in zip(families, text.split("# HELP ")[1:]):
        for line in block.splitlines()[2:]:
            node, value = re.fullmatch(rf'{family}\{{node="\D*(\d+)"\}} (\d+) \d+', line).groups()
            rows.setdefault(int(node), []).append(int(value))
    assert len(rows) == 40
    for node, row in rows.items():
        generation = next(g for g in range(1, 10000) if all(
            sim.value(node, g, m) == row[m] for m in (10, 20, 32, 42)))
        assert row == list(sim.sim_row(node, generation).values())

    names = sorted({re.search('node="(.*?)"', name)[1] for name in values(address, sets="c*")})
    chosen = values(address, nodes=[names[0], names[5]], sets="cpu", metrics="idle,nice")
    assert {re.search('node="(.*?)"', name)[1] for name in chosen} == {names[0], names[5]}
    assert {name.split("{")[0] for name in chosen} == {"kmetric_cpu_idle_seconds_total",
                                                       "kmetric_cpu_nice_seconds_total"}
    assert get(address, set="cpu") == (400, '"set" is not sets, metrics or nodes\n')
    assert get(address, nodes="n[1-")[0] == 400
    assert get(address, "/")[0] == 404
    nodes.stop()
    wait_for(lambda: not values(address), "stale sets to go")


def test_a_token_is_needed_beyond_loopback_and_then_checked(lab):
    nodes = lab.simulate(1)

    def refusal(**options):
        result = lab.run("kmetric-aggregator", check=False, producers=nodes.address, **options)
        assert result.returncode
        return result.stderr

    assert "needs --prometheus-token" in refusal(prometheus=f":{lab.ports()}")
    token = lab.path("token")
    token.write_text("short\n")
    assert "not one word" in refusal(prometheus=lab.address(), prometheus_token=token)
    token.write_bytes(b"\xef\xbb\xbf0123456789abcdef\r\n")
    token.chmod(0o644)
    assert "chmod 600" in refusal(prometheus=lab.address(), prometheus_token=token)
    assert "cannot be the key" in refusal(prometheus=lab.address(), key=lab.key(),
                                          prometheus_token=lab.key())
    token.chmod(0o600)
    _, address = serve(lab, nodes, prometheus_token=token)
    for wrong in None, "0123456789abcde", "0123456789abcdefg":
        assert get(address, token=wrong)[0] == 401
    assert get(address, token="0123456789abcdef")[0] == 200


def test_idle_and_stuck_clients_hold_up_nobody(lab):
    nodes = lab.simulate(50, interval="200ms", metrics=4000)
    aggregator, address = serve(lab, nodes)
    wait_for(lambda: len(values(address, metrics="m000*")) >= 50)
    files = Path(f"/proc/{aggregator.pid}/fd")
    nr_files = len(list(files.iterdir()))
    with contextlib.ExitStack() as stack:
        stuck = [stack.enter_context(connect(address, b"GET /metrics HTTP/1.1\r\n\r\n"))
                 for _ in range(8)]
        assert all(client.recv(12) == b"HTTP/1.1 200" for client in stuck)
        for _ in range(400):
            stack.enter_context(connect(address, b"GET /met"))
        first = wait_for(lambda: (r := get(address, metrics="m000*"))[0] == 200 and r[1])
        assert len(list(files.iterdir())) <= nr_files + 130
        wait_for(lambda: get(address, metrics="m000*")[1] != first, "newer samples")
        # They stay connected while the aggregator ends.
        stuck.pop().close()
        stuck.pop().close()
        assert len(values(address)) == 50 * 4001
        aggregator.stop()
