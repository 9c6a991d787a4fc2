# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The file samplers, on made-up nodes."""

import shutil
import subprocess
from pathlib import Path

import pytest

from support.daemons import BUILD, TOP, query, wait_for
from support.node import BASIC_FILES, Node, interrupts_text, netdev_text, stat_text

LLITE = "sys/kernel/debug/lustre/llite"
IB = "sys/class/infiniband"


def lustre_text(written):
    return ("snapshot_time 1700000000.5 secs.nsecs\n"
            f"write_bytes 3 samples [bytes] 1 9 {written} 99\n"
            "write 3 samples [usecs] 1 5 8 30\n")


def test_this_machine_agrees_with_its_proc(lab):
    def pairs(name):
        return dict(line.replace(":", "").split()[:2] for line in open(f"/proc/{name}"))

    before = pairs("vmstat")
    node = Node(lab, root="/").start()
    vmstat = node.values("vmstat")
    assert list(vmstat) == list(before)
    assert int(before["pgfault"]) <= vmstat["pgfault"] <= int(pairs("vmstat")["pgfault"])
    assert set(node.values("meminfo")) == set(pairs("meminfo"))
    assert node.values("meminfo")["MemTotal"] == int(pairs("meminfo")["MemTotal"])
    assert list(node.rows("cpu")) == [name for name in pairs("stat") if name.startswith("cpu")]
    assert "lo" in node.rows("netdev")


def test_fields_of_a_newer_kernel_are_published(lab):
    node = Node(lab, {"proc/meminfo": "MemFree: 5 kB\nQuantum(hot): 7 kB\nQubits: 2\n",
                      "proc/vmstat": "nr_qubit_pages 3\npgpgin 4\nqubit_flips 5\n"})
    node.start("meminfo,vmstat")
    assert node.values("meminfo") == {"MemFree": 5, "Quantum(hot)": 7, "Qubits": 2}
    schema = node.sample("meminfo")["schema"] | node.sample("vmstat")["schema"]
    assert [(schema[name]["unit"], schema[name]["kind"]) for name in (
        "Quantum(hot)", "Qubits", "nr_qubit_pages", "pgpgin", "qubit_flips")] == [
        ("kB", "gauge"), ("", "gauge"), ("pages", "gauge"), ("kB", "counter"), ("", "counter")]


@pytest.mark.parametrize("cpus", [range(512), [cpu for cpu in range(2100) if cpu % 7]],
                         ids=["512", "1800 with holes"])
def test_a_large_node(lab, cpus):
    irqs = {irq: [cpu + irq for cpu in cpus] for irq in range(100)}
    node = Node(lab, {
        "proc/stat": stat_text(cpus, interrupts=9000),
        "proc/interrupts": interrupts_text(cpus, {**irqs, "LOC": [5] * len(cpus), "ERR": [9]}),
    }).start("cpu,kstat,interrupts", interval="50ms", config="[sampler interrupts]\ninterval=200ms")
    rows = node.rows("cpu")
    assert list(rows) == ["cpu"] + [f"cpu{cpu}" for cpu in cpus]
    assert all(rows[f"cpu{cpu}"]["idle"] == 1000 * cpu + 3 for cpu in cpus)
    assert node.values("kstat")["procs_blocked"] == 1
    assert node.rows("interrupts") == {
        f"cpu{cpu}": {"total": 100 * cpu + 4955, "device": 100 * cpu + 4950, "timer": 5}
        for cpu in cpus}


def test_rows_come_and_go_with_no_sample_lost_or_value_moved(lab):
    numbers = {"lo": 100, "eth0": 200, "fabric0": 300, **{f"v{n}": 1000 * n for n in range(40)}}
    node = Node(lab, BASIC_FILES).start("cpu,netdev", history=2000)
    database = lab.path("a.db")
    lab.aggregator(producers=node.collector.address, interval="50ms", store=f"sqlite:{database}")
    steps = [(range(2), ["lo"]), ([0, 2, 5], ["eth0", "lo"]), (range(64), list(numbers)),
             ([0], ["fabric0"])]
    for cpus, names in steps:
        node.write({"proc/stat": stat_text(cpus),
                    "proc/net/dev": netdev_text({name: numbers[name] for name in names})})
        node.until("netdev", lambda rows: list(rows) == names)
        node.until("cpu", lambda rows: len(rows) == len(cpus) + 1)
    for name, metric, expected in [
        ("netdev", "tx_bytes", {(name, number + 8) for name, number in numbers.items()}),
        ("cpu", "idle", {("cpu", 7_000_003)} | {(f"cpu{n}", 1000 * n + 3) for n in range(64)}),
    ]:
        last = node.sample(name)["generation"]
        wait_for(lambda: query(database, f"SELECT 1 FROM {name} WHERE generation >= {last}"))
        assert set(query(database, f"SELECT instance, {metric} FROM {name}")) == expected
        assert query(database, f"SELECT count(DISTINCT generation) FROM {name} "
                               f"WHERE generation <= {last}") == [(last,)]


def test_lustre_appears_moves_and_vanishes(lab):
    node = Node(lab, BASIC_FILES).start()
    assert node.reaches("lustre", "absent")["healthy"]

    node.write({"proc/fs/lustre/llite/my-fs-ffff01/stats": lustre_text(10)})
    row = node.rows("lustre")["my-fs"]
    assert (row["write_bytes"], row["write"], row["write_time"]) == (10, 3, 8)
    assert row["read_bytes"] == row["open"] == 0

    node.write({f"{LLITE}/my-fs-ffff02/stats": lustre_text(200),
                f"{LLITE}/my-fs-ffff03/stats": lustre_text(3000),
                f"{LLITE}/home-ffff04/stats": lustre_text(5)})
    shutil.rmtree(node.root / "proc/fs")
    node.until("lustre", lambda rows: {fs: row.get("write_bytes") for fs, row in rows.items()}
               == {"my-fs": 3200, "home": 5})

    shutil.rmtree(node.root / LLITE)
    node.reaches("lustre", "absent")
    assert node.sample("lustre")["stale"]

    node.write({"sys/fs/lustre/llite/home-ffff05/uuid": "x"})
    node.reaches("lustre", "failed", "debugfs")


def test_a_failed_read_is_reported_and_retried(lab):
    node = Node(lab, BASIC_FILES).start("loadavg,meminfo")
    incarnation = node.sample("loadavg")["incarnation"]
    node.write({"proc/loadavg": "rubbish\n"})
    assert not node.reaches("loadavg", "failed", "proc/loadavg")["healthy"]
    assert not node.collector.status()["healthy"]
    assert node.sample("loadavg")["stale"]
    node.advance("meminfo", 15)
    assert node.collector.log().count("sampler loadavg") == 1

    node.write({"proc/loadavg": "1.00 2.00 3.00 1/1 1\n"})
    node.until("loadavg", lambda rows: rows[""]["load15"] == 3)
    assert node.reaches("loadavg", "running")["reason"] == ""
    assert node.sample("loadavg")["incarnation"] == incarnation


def test_infiniband_oddities(lab):
    port, efa = f"{IB}/mlx5_0/ports/1", f"{IB}/efa_0/ports/1"
    node = Node(lab, {
        f"{port}/rate": "2.5 Gb/sec (1X SDR)\n", f"{port}/state": "4: ACTIVE\n",
        f"{port}/link_layer": "Ethernet\n", f"{port}/counters/port_xmit_data": 2**32 - 1,
        f"{port}/counters/port_rcv_data": 1, f"{port}/counters_ext/port_rcv_data_64": 2**40,
        f"{port}/counters/symbol_error": "N/A (no PMA)\n",
        f"{efa}/hw_counters/tx_bytes": 11, f"{efa}/hw_counters/Rx, bad CRC": 2,
    }).start("infiniband")
    assert node.rows("infiniband") == {
        "mlx5_0/1": {"port_xmit_data": 4 * (2**32 - 1), "port_rcv_data": 2**42, "rate": 2.5,
                     "state": 4, "link_layer": "Ethernet"},
        "efa_0/1": {"port_xmit_data": 11, "tx_bytes": 11, "Rx, bad CRC": 2}}
    node.reaches("infiniband", "running", "port_xmit_data of mlx5_0/1 is stuck")

    node.collector.ctl("sampler", "load", "infiniband", "hw-counters=no")
    node.until("infiniband", lambda rows: rows["efa_0/1"] == {})


def test_an_unreadable_file_leaves_its_value_missing_and_says_why(lab):
    counters = f"{IB}/hfi1_0/ports/1/counters"
    node = Node(lab, {f"{counters}/link_downed": 0, f"{counters}/symbol_error/a-folder": ""})
    assert node.start("infiniband").rows("infiniband") == {"hfi1_0/1": {"link_downed": 0}}
    assert "symbol_error: Is a directory" in node.status("infiniband")["reason"]


def test_counters_that_wrap_never_fall(lab):
    zone = "sys/class/powercap/intel-rapl:1"
    node = Node(lab, {
        f"{zone}/name": "package-0\n", f"{zone}/max_energy_range_uj": 1000,
        f"{zone}/energy_uj": 990,
        "proc/interrupts": interrupts_text([0], {8: [2**32 - 2], 9: [50], "ERR": [7]}),
    }).start("rapl,interrupts", config="[sampler interrupts]\ninterval = 20ms")
    assert node.rows("rapl") == {"package-0": {"energy": 990}}
    assert node.rows("interrupts")["cpu0"]["total"] == 2**32 + 48

    node.write({f"{zone}/energy_uj": 5, "proc/interrupts": interrupts_text([0], {8: [3], 9: [50]})})
    node.until("rapl", lambda rows: rows["package-0"]["energy"] == 1005)
    node.until("interrupts", lambda rows: rows["cpu0"]["total"] == 2**32 + 53)

    node.write({"proc/interrupts": interrupts_text([0], {8: [3]})})
    node.advance("interrupts")
    assert node.rows("interrupts")["cpu0"]["total"] == 2**32 + 53


def test_rapl_is_opt_in(lab):
    node = Node(lab, {**BASIC_FILES, "sys/class/powercap/intel-rapl:0/energy_uj": 1}).start()
    node.advance("meminfo")
    assert node.status("rapl")["state"] == "off" and not node.latest("rapl")


def test_numa_pressure_and_hwmon(lab):
    nodes, chips = "sys/devices/system/node", "sys/class/hwmon"
    node = Node(lab, {
        f"{nodes}/node10/meminfo": "Node 10 MemTotal:  64 kB\nNode 10 HugePages_Free:  2\n",
        f"{nodes}/node10/numastat": "numa_hit 5\n", f"{nodes}/node2/numastat": "numa_miss 6\n",
        "proc/pressure/io": "some avg10=1.50 avg60=0.25 avg300=0.00 total=77\n"
                            "full avg10=x avg60=0.10 avg300=0.00 total=66\n",
        f"{chips}/hwmon0/name": "coretemp\n",
        f"{chips}/hwmon0/temp1_input": 45500, f"{chips}/hwmon0/temp1_label": "Package id 0\n",
        f"{chips}/hwmon0/temp2_input": 44000, f"{chips}/hwmon0/temp2_label": "Core 0\n",
        f"{chips}/hwmon1/name": "bmc\n", f"{chips}/hwmon1/temp1_input": -5000,
        f"{chips}/hwmon1/in0_input": 12050, f"{chips}/hwmon1/fan3_input": 9000,
        f"{chips}/hwmon1/power1_average": 250_000_000, f"{chips}/hwmon1/energy1_input": 2**60 + 1,
    })
    (node.root / chips / "hwmon0/device").symlink_to("../../coretemp.0")
    node.start()
    assert list(node.rows("numa").items()) == [
        ("node2", {"numa_miss": 6}),
        ("node10", {"MemTotal": 64, "numa_hit": 5, "HugePages_Free": 2})]
    assert node.rows("pressure") == {"io": {
        "some_avg10": 1.5, "some_avg60": 0.25, "some_avg300": 0, "some_total": 77,
        "full_avg60": 0.1, "full_avg300": 0, "full_total": 66}}
    assert node.rows("hwmon") == {
        "coretemp.0/Package id 0": {"temperature": 45.5}, "bmc/temp1": {"temperature": -5},
        "bmc/in0": {"voltage": 12.05}, "bmc/fan3": {"fan": 9000}, "bmc/power1": {"power": 250},
        "bmc/energy1": {"energy": 2**60 + 1}}


def test_the_cray_definitions_need_no_configuration(lab):
    gpcdr = "sys/devices/virtual/gni/gpcdr0/metricsets"
    node = Node(lab, {
        f"{gpcdr}/links/metrics": "timestamp 17 ms\nX+_traffic 123 B\nX+_sendlinkstatus 12 lanes\n",
        f"{gpcdr}/nic/metrics": "AR_NIC:REQ_FLITS 9 flits\n",
        "sys/class/cxi/cxi0/device/telemetry/hni_sts_tx_ok_octets": "555@1700000000.123456789\n",
        "sys/class/cxi/cxi1/device/telemetry/hni_rx_paused_1": "7@1700000000.5\n",
        "sys/class/cxi/cxi1/device/telemetry/one_of_a_thousand": "1@1700000000.5\n",
        "sys/cray/pm_counters/energy": "8000123 J 1700000000000000 us\n",
        "sys/cray/pm_counters/cpu_power": "212 W\n",
    }).start()
    assert node.values("gpcdr") == {"X+_traffic": 123, "X+_sendlinkstatus": 12,
                                    "AR_NIC:REQ_FLITS": 9}
    assert node.rows("slingshot") == {"cxi0": {"hni_sts_tx_ok_octets": 555},
                                      "cxi1": {"hni_rx_paused_1": 7}}
    assert node.values("pm_counters") == {"energy": 8000123, "cpu_power": 212}
    assert node.sample("pm_counters")["schema"] == {
        "energy": {"kind": "counter", "unit": "J"}, "cpu_power": {"kind": "gauge", "unit": "W"}}
    assert node.sample("gpcdr")["schema"]["X+_sendlinkstatus"]["kind"] == "gauge"
    assert node.sample("slingshot")["schema"]["hni_sts_tx_ok_octets"]["unit"] == "B"


def test_a_sampler_from_configuration_alone(lab):
    node = Node(lab, {
        "site/a/stats": "\ufeffPumps\r\n\r\n# flow 1\r\nflow: 5 l/s\r\nturns=12\r\nskip 1\r\n",
        "site/b/stats": "flow;-2.5e1\nturns broken\n", "site/b/level": "3\n", "secret": 4,
    }).start(config="[sampler pump]\nfiles = /site/*/{stats,level}\ncounters = turns\n"
                    "metrics = !skip *\nunits = lev*=m\n"
                    "[sampler hidden]\nfiles = /secret\nprivate = yes\n")
    assert node.rows("pump") == {"a": {"flow": 5, "turns": 12}, "b": {"flow": -25, "level": 3}}
    assert {name: tuple(m.values()) for name, m in node.sample("pump")["schema"].items()} == {
        "flow": ("gauge", "l/s"), "turns": ("counter", ""), "level": ("gauge", "m")}

    node.write({"site/c/level": "0.5"})
    node.until("pump", lambda rows: rows.get("c") == {"level": 0.5})

    private = Path(f"{node.collector.region}.private")
    assert private.stat().st_mode & 0o777 == 0o600
    assert b"hidden" in private.open("rb").read(2 << 20)
    assert b"hidden" not in node.collector.region.open("rb").read(2 << 20)


def test_the_example_plugin(lab):
    plugin = lab.path("uptime.so")
    subprocess.run(["cc", "-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-I",
                    BUILD / "include", "-o", plugin,
                    TOP / "Documentation/examples/uptime_plugin.c"], check=True)
    node = Node(lab, {"proc/uptime": "12.50 99.25\n"})
    node.start(config=f"[sampler uptime]\nplugin = {plugin}\n")
    assert node.values("uptime") == {"up": 12.5, "idle": 99.25}

    node.collector.ctl("sampler", "load", "again", f"plugin={plugin}", "interval=40ms")
    assert node.sample("again")["interval"] == 0.04


def test_the_list_of_metrics_is_up_to_date():
    generated = subprocess.run([BUILD / "tests/metrics_doc"], check=True, capture_output=True)
    assert generated.stdout == (TOP / "Documentation/metrics.md").read_bytes(), \
        'run "make metrics-doc"'
