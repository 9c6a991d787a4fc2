# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Other projects' sample files, against values that are worked out here from the same files."""

import re

import pytest

from support.daemons import TOP
from support.node import Node

SAMPLES = TOP.parent / "shared" / "samples"
pytestmark = pytest.mark.skipif(not SAMPLES.is_dir(), reason=f"no sample files in {SAMPLES}")


def words(path):
    return [line.split() for line in path.read_text().splitlines() if line.strip()]


def test_proc(lab):
    root = SAMPLES / "proc/node_exporter/collector/fixtures"
    node = Node(lab, root=root).start()
    for name in "meminfo", "vmstat":
        assert node.values(name) == {w[0].rstrip(":"): int(w[1])
                                     for w in words(root / "proc" / name)}
    stat = {w[0]: [int(n) for n in w[1:]] for w in words(root / "proc/stat")}
    assert {cpu: list(row.values()) for cpu, row in node.rows("cpu").items()} == {
        name: values for name, values in stat.items() if name.startswith("cpu")}
    assert node.values("kstat") == {
        name: stat[name][0] for name in ("ctxt", "processes", "procs_running", "procs_blocked")}
    assert list(node.values("loadavg").values()) == [
        float(n) for n in words(root / "proc/loadavg")[0][:3]]

    disks = {w[2]: [int(n) for n in w[3:]] for w in words(root / "proc/diskstats")}
    assert {len(values) for values in disks.values()} == {11, 15, 17}
    assert {disk: list(row.values()) for disk, row in node.rows("diskstats").items()} == {
        disk: values for disk, values in disks.items()
        if any(values) or not re.match("loop|ram", disk)}


def check_lustre(row, text):
    expected = {}
    for name, count, unit, rest in re.findall(r"^(\w+) +(\d+) samples \[(\w+)\](.*)", text, re.M):
        if unit == "bytes":
            expected[name] = int(rest.split()[2])
            expected[name.removesuffix("_bytes")] = int(count)
        elif name not in ("opencount", "openclosetime"):
            expected[name] = int(count)
            if unit == "usecs":
                expected[name + "_time"] = int(rest.split()[2])
    assert expected and {name: value for name, value in row.items() if value} == expected
    assert row["rename"] == 0


def test_lustre_in_proc(lab):
    root = SAMPLES / "lustre/lustre_exporter"
    rows = Node(lab, root=root).start("lustre").rows("lustre")
    assert list(rows) == ["lustrefs"]
    check_lustre(rows["lustrefs"], next(root.glob("proc/fs/lustre/llite/*/stats")).read_text())
    assert "open_time" not in rows["lustrefs"]


def test_lustre_in_debugfs(lab):
    """These samples are the output of lctl, which puts the files one after another."""
    files = {}
    for path in (SAMPLES / "lustre/lustrefs-exporter").rglob("*.txt"):
        files.update(re.findall(r"^llite\.(\S+)\.stats=\n((?:\w+ .*\n?)+)", path.read_text(), re.M))
    assert len(files) == 2
    node = Node(lab, {f"sys/kernel/debug/lustre/llite/{folder}/stats": text
                      for folder, text in files.items()})
    rows = node.start("lustre").rows("lustre")
    for folder, text in files.items():
        check_lustre(rows[folder.rsplit("-", 1)[0]], text)


def test_lnet(lab):
    root = SAMPLES / "lnet/lustre_exporter"
    names = ("msgs_alloc msgs_max errors send_count recv_count route_count drop_count send_length "
             "recv_length route_length drop_length").split()
    assert Node(lab, root=root).start("lnet").values("lnet") == dict(
        zip(names, map(int, words(root / "proc/sys/lnet/stats")[0])))


@pytest.mark.parametrize("folder", ["procfs/fixtures", "node_exporter/collector/fixtures"])
def test_nfs_client_and_server(lab, folder):
    root = SAMPLES / "nfs" / folder
    node = Node(lab, root=root).start("nfs,nfsd")

    def lines(name):
        return {w[0]: [float(n) for n in w[1:]] for w in words(root / "proc/net/rpc" / name)}

    def calls(values, version):
        return [value for name, value in values.items() if name.startswith(version)]

    client, values = lines("nfs"), node.values("nfs")
    assert calls(values, "rpc_") == client["rpc"]
    for version in "234":
        assert calls(values, f"v{version}_") == client[f"proc{version}"][1:]
    assert (values["v3_read"], values["v3_write"]) == tuple(client["proc3"][7:9])
    assert (values["v4_read"], values["v4_getattr"]) == (client["proc4"][2], client["proc4"][19])

    server, values = lines("nfsd"), node.values("nfsd")
    assert calls(values, "cache_") == server["rc"]
    assert [values["read_bytes"], values["write_bytes"]] == server["io"]
    assert (values["threads"], values["rpc_calls"]) == (server["th"][0], server["rpc"][0])
    assert calls(values, "v3_") == server["proc3"][1:]
    assert calls(values, "v4_") == server["proc4"][1:] + server["proc4ops"][4:41]
    assert (values["v4_read"], values["v4_write"]) == (
        server["proc4ops"][1 + 25], server["proc4ops"][1 + 38])


def test_nfs_mounts(lab):
    path = SAMPLES / "nfs/procfs/fixtures/proc/26231/mountstats"
    node = Node(lab, {"proc/self/mountstats": path.read_text(), "proc/net/rpc/nfs": ""})
    lines = {w[0]: [int(n) for n in w[1:]] for w in words(path)
             if w[0] in ("bytes:", "READ:", "WRITE:", "ACCESS:")}
    rows = node.start("nfsmount").rows("nfsmount")
    assert list(rows) == ["/mnt/nfs/test"]
    assert list(rows["/mnt/nfs/test"].values()) == lines["bytes:"][:6] + [
        lines[call][column] for call in ("READ:", "WRITE:", "ACCESS:") for column in (0, 7)] + [0]


@pytest.mark.parametrize("folder", ["procfs/fixtures", "node_exporter"])
def test_infiniband(lab, folder):
    root = SAMPLES / "infiniband" / folder
    expected = {}
    for port in root.glob("sys/class/infiniband/*/ports/*"):
        row = expected[f"{port.parents[1].name}/{port.name}"] = {
            "rate": float(words(port / "rate")[0][0]),
            "state": int(words(port / "state")[0][0][:-1]),
            "phys_state": int(words(port / "phys_state")[0][0][:-1]),
            "link_layer": words(port / "link_layer")[0][0],
        }
        for kind in "hw_counters", "counters", "counters_ext":
            for path in port.glob(f"{kind}/*"):
                name = re.sub(r"^port_(?=\w+cast)|_64$", "", path.name)
                if path.read_text().strip().isdigit() and name != "lifespan":
                    row[name] = int(path.read_text()) * (4 if name.endswith("_data") else 1)
    assert Node(lab, root=root).start("infiniband").rows("infiniband") == expected


def test_rapl(lab):
    root = SAMPLES / "rapl/procfs/fixtures"
    zones = {"package-0": "0", "package-0/core": "0:0", "package-10": "a"}
    assert Node(lab, root=root).start("rapl").rows("rapl") == {
        name: {"energy": int(words(root / f"sys/class/powercap/intel-rapl:{zone}/energy_uj")[0][0])}
        for name, zone in zones.items()}
