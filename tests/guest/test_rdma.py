# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The whole path over Soft-RoCE: module and BPF, collector, one-sided READs, SQLite and CSV."""

import shutil
from collections import Counter

from support import exactly, guest
from support.cluster import SOAK
from support.daemons import query

SETS = "meminfo", "vmstat", "cpu", "loadavg", "netdev", "kstat", "sched"


def csv_samples(folder, name):
    """How often each (microsecond, instance) is in the set's files."""
    found = Counter()
    for path in [*folder.glob(f"{name}.csv"), *folder.glob(f"{name}.*.csv")]:
        header, rows = exactly.csv_rows(path)
        found.update((round(float(row[0]) * 1e6), row[6] if header[6] == "instance" else None)
                     for row in rows)
    return found


def test_every_generation_is_stored_once_across_two_guests_and_a_reboot(lab, tmp_path):
    """The node boots each kernel in turn, and the service node the other one."""
    lab.key()
    stores = tmp_path / "stores"
    stores.mkdir()
    for kernels in guest.KERNELS, guest.KERNELS[::-1]:
        guest.run_pair("rdma-node.sh", "rdma-service.sh", tmp_path, kernels=kernels, cpus=1,
                       timeout=900)
        for barrier in tmp_path.glob("barrier.*"):
            shutil.rmtree(barrier)

    database = stores / "all.db"
    for name in SETS:
        series = exactly.check_unbroken(database, name)
        assert [stored[0] for stored in series.values()] == [1] * 4
        assert max(map(len, series.values())) > 100

        # Two reloads of the module with a reboot between them, and nothing else.
        spans = query(database, f"SELECT min(time), max(time) FROM {name} GROUP BY incarnation"
                                " ORDER BY 1")
        assert query(database, "SELECT reason, start_time, end_time, nr_lost FROM gaps"
                     " WHERE set_name = ? ORDER BY end_time", name) == [
            (reason, before[1], after[0], 0)
            for reason, before, after in zip(["restart", "reboot", "restart"], spans, spans[1:])]

        instance = "instance" if name in ("cpu", "netdev", "sched") else "NULL"
        assert csv_samples(stores / "csv", name) == Counter(
            (round(time * 1e6), label)
            for time, label in query(database, f"SELECT time, {instance} FROM {name}"))
    assert query(database, "SELECT * FROM kstat_rate WHERE ctxt < 0") == []


def test_the_fault_tests_hold_over_rdma():
    """Python is slow in a guest, so the faults of stores, which any transport sees alike, wait for
    the soak."""
    chosen = "test_" if SOAK else "killed or frozen_aggregator or longer_than or once_more"
    guest.run(guest.shell(f"""
        export KMETRIC_TEST_RDMA_HOST=$VM_ADDRESS KMETRIC_SOAK={"1" if SOAK else ""}
        /usr/bin/python3 -B -m pytest -c tests/pytest.ini -p no:xdist --assert plain -x \\
            --basetemp /run/pytest -k '{chosen}' tests/integration/test_faults.py
    """), rdma=True, cpus=2 if SOAK else 1, timeout=7200 if SOAK else 900)
