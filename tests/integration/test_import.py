# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""kmetric import: LDMS's CSV files, kmetric's own, and sacct's output."""

import csv
import gzip
import os
import pty
import random
import subprocess
from datetime import datetime, timezone
from decimal import Decimal

import pytest
from support.daemons import BIN, DEADLINE, TOP, query, wait_for

SAMPLES = TOP.parent / "shared/samples/ldms-csv"
needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason=f"no {SAMPLES}")

KEYS = "#Time,Time_usec,ProducerName,component_id,job_id,app_id"
MEMINFO = f"""{KEYS},MemTotal,MemFree,Active(anon)
1700000000.001200,1200,n1,1,42,0,4000,3000,10
1700000000.002400,2400,n2,2,42,0,4000,2000,20
1700000001.001300,1300,n1,1,0,0,4000,1000,30
"""
MEMINFO_SQL = 'SELECT time, node, job_id, MemFree, "Active(anon)" FROM meminfo ORDER BY 1, 2'
MEMINFO_ROWS = [(1700000000, "n1", 42, 3000, 10), (1700000000, "n2", 42, 2000, 20),
                (1700000001, "n1", 0, 1000, 30)]
SACCT = """\
JobID|JobIDRaw|JobName|User|UID|State|ExitCode|Submit|Start|End|Elapsed|NNodes|NCPUS|NodeList
41|41|a | "b"|ann|1001|COMPLETED|0:0|2026-01-01T00:00:00|2026-01-01T00:00:10|2026-01-03T01:00:10|\
2-01:00:00|3|2K|n[008-009,011]
41.batch|41.batch|batch|||COMPLETED|0:0|2026-01-01T00:00:10|2026-01-01T00:00:10|Unknown|00:01|1|4|x
7_3|45|two
lines|bob|0|CANCELLED by 1002|0:9|2026-01-01T00:00:00|2026-01-01T00:01:00|Unknown|00:10|1|4|n001
7_[1-2,9]|7|=1+1|bob|0|PENDING|0:0|2026-01-01T00:00:00|Unknown|Unknown|00:00:00|1|4|None assigned
"""
NEW_YEAR = int(datetime(2026, 1, 1, tzinfo=timezone.utc).timestamp())


class Site:
    def __init__(self, lab):
        self.lab, self.db = lab, lab.path("all.db")

    def write(self, name, text):
        self.lab.path(name).parent.mkdir(exist_ok=True)
        self.lab.path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return name

    def run(self, *inputs, **options):
        return self.lab.run("kmetric", "import", *inputs, db=self.db, **options)

    def load(self, name, text, **options):
        return self.run(self.write(name, text), **options)

    def sql(self, text):
        return query(self.db, text)


@pytest.fixture
def site(lab):
    return Site(lab)


def sample_lines(name):
    with open(SAMPLES / name, newline="") as file:
        return list(csv.DictReader(file))


def assert_stored(site, table, lines, columns, instance=None):
    """`columns` maps the table's names to the file's."""
    names = ", ".join(f'"{name}"' for name in columns)
    where = f"WHERE instance = '{instance}'" if instance else ""
    rows = site.sql(f"SELECT time, actual_time, node, {names} FROM {table} {where} ORDER BY time")
    assert len(rows) == len(lines) > 0
    for (tick, time, node, *values), line in zip(rows, lines):
        assert Decimal(str(tick)) == Decimal(line["#Time"]).quantize(Decimal("0.1"), "ROUND_DOWN")
        assert time == pytest.approx(float(line["#Time"]), abs=1e-3, rel=0)
        assert node == line["ProducerName"]
        assert values == [float(line[name]) for name in columns.values()]


@needs_samples
@pytest.mark.parametrize("stat", ["procstat", "procstat2"])
def test_cpu_samples_of_ldms(site, stat):
    site.run(SAMPLES / "v4.5.3-run" / stat)
    lines = sample_lines(f"v4.5.3-run/{stat}")
    times = "user nice system idle iowait irq softirq steal guest guest_nice".split()
    totals = {name: name for name in ("ctxt", "processes", "procs_running", "procs_blocked")}
    if stat == "procstat":
        old = {name: {"system": "sys"}.get(name, name) for name in times}
        assert_stored(site, "cpu", lines, old, "cpu")
        for cpu in 0, 1:
            assert_stored(site, "cpu", lines, {
                name: f"per_core_{theirs}{cpu}"
                for name, theirs in (old | {"softirq": "softirqd"}).items()}, f"cpu{cpu}")
        assert_stored(site, "kstat", lines, totals | {"ctxt": "context_switches"})
        assert_stored(site, stat, lines, {n: n for n in ("cores_up", "hwintr_count")})
    else:
        for cpu in "cpu", "cpu0", "cpu1":
            own = [line for line in lines if line["cpu_list_name"] == cpu]
            assert_stored(site, "cpu", own, {name: f"cpu_list_{name}" for name in times}, cpu)
        assert_stored(site, "kstat", own, totals)
        assert_stored(site, stat, own, {"btime": "btime"})
    assert site.sql("SELECT count(*) FROM cpu_percent") == [(13 * 3,)]


@needs_samples
def test_other_samples_of_ldms(site):
    site.run(SAMPLES)
    for name in "meminfo", "vmstat", "loadavg":
        lines = sample_lines(f"v4.5.3-run/{name}")
        assert_stored(site, name, lines, {
            column.removesuffix("min") if name == "loadavg" else column: column
            for column in list(lines[0])[6:]})
    lines = sample_lines("v4.5.3-run/procnetdev2")
    columns = {name.removeprefix("netdev_list_"): name for name in list(lines[0])[8:]}
    for device in {line["netdev_list_name"] for line in lines}:
        own = [line for line in lines if line["netdev_list_name"] == device]
        assert_stored(site, "netdev", own, columns, device)
    lines = sample_lines("ldms/ldms/src/store/test/test.csv")
    assert site.sql("SELECT time, node, component_id FROM test ORDER BY 1, 2") == sorted(
        {(float(line["#Time"]), line["ProducerName"], int(line["component_id"])) for line in lines})
    # Two samplers gave the CPUs' times, a few microseconds apart.
    assert site.sql("SELECT count(*) FROM cpu") == [(14 * 3,)]
    assert all(": 0 new of" in line for line in site.run(SAMPLES).stdout.splitlines())


def quoted(text):
    return "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines())


@pytest.mark.parametrize("text", [
    MEMINFO,
    MEMINFO.rstrip(),
    gzip.compress(MEMINFO.encode()),
    "\ufeffMemory, November\r\n\r\n" + MEMINFO.replace("\n", "\r\n,,\r\n"),
    MEMINFO.replace("\n", "\r"),
    MEMINFO.replace(",", "\t").encode("utf-16"),
    MEMINFO.replace(",", ";").replace(".", ","),
    MEMINFO.replace(",", ", ").lower(),
    quoted(MEMINFO).replace("3000", "3,000"),
    MEMINFO.replace("1700000000.001200", "1.7000000000012E+09").replace("3000", "3E+03"),
    MEMINFO + MEMINFO,
    MEMINFO + "1700000002.001300,1300,n1,1,0,0,40",
    MEMINFO + "1700000002.001300,1300,n1,1,0,0,4000,1000,3",
    MEMINFO.replace("#Time,", "#Time_msec,").replace(".001200,1", "001,")
    .replace(".002400,2", "002,").replace(".001300,1", "001,"),
], ids=range(14))
def test_a_file_as_people_save_it(site, text):
    site.load("any_schema.1700000000", text)
    assert site.sql(MEMINFO_SQL) == MEMINFO_ROWS
    assert site.sql("SELECT unit FROM metrics WHERE metric = 'MemFree'") == [("kB",)]


def test_headers_apart_and_headers_that_change(site):
    header, rows = MEMINFO.split("\n", 1)
    site.write("in/mem.HEADER.1700000000", header + "\n")
    site.write("in/mem.KIND.1700000000", "#!ldms-kinds!timestamp\n")
    site.write("in/mem.1700000000", f"{rows}{KEYS},MemFree,MemTotal\n1700000002,0,n1,1,,0,5,6\n")
    assert site.run("in").stdout == "in/mem.1700000000: 4 new of 4 rows\n"
    assert site.sql(MEMINFO_SQL) == MEMINFO_ROWS + [(1700000002, "n1", None, 5, None)]
    result = site.load("alone", rows, check=False)
    assert result.returncode == 1 and "alone:1: no header" in result.stderr


def test_bad_lines_are_named_and_the_rest_is_kept(site):
    header, *rows = MEMINFO.splitlines(True)
    bad = ["1700000005.1,100000,n1,1,0,0,4000,12x,1\n", "1700000006.1,100000,n1,1,0,0,4000\n",
           "yesterday,0,n1,1,0,0,1,2,3\n", "1700000007.1,100000,n1,1,0,0,4000,3.5E+10,1\n"]
    result = site.run("absent", site.write("m", "".join([header, *bad, *rows])), check=False)
    assert result.returncode == 1
    for message in ("cannot open absent", 'm:2: MemFree is "12x"', "m:3: it has 7 fields",
                    'm:4: Time is "yesterday"', 'm:5: MemFree is "3.5E+10"'):
        assert message in result.stderr
    assert site.sql(MEMINFO_SQL) == MEMINFO_ROWS
    result = site.load("cut.gz", gzip.compress(MEMINFO.encode())[:-12], check=False)
    assert result.returncode == 1 and "cut short" in result.stderr


def test_shuffled_lines_give_rates_and_close_samples_are_all_kept(site):
    lines = [f"{1700000000 + t}.00{node}000001,,n{node},1,0,0,{i},{name},{t * 1000 * (i + 1)}\n"
             for t in range(20) for node in (1, 2) for i, name in enumerate(["lo", "eth0"])] * 2
    random.Random(1).shuffle(lines)
    site.load("net", f"{KEYS},netdev_list_entry_idx,netdev_list_name,netdev_list_rx_bytes\n" +
              "".join(lines))
    assert site.sql("SELECT instance, rx_bytes, count(*) FROM netdev_rate GROUP BY 1, 2") == [
        ("eth0", 2000, 38), ("lo", 1000, 38)]
    fast = f"{KEYS},x\n" + "".join(f"1700000000.{t:03}100,,n1,1,0,0,{t}\n" for t in range(300))
    assert "300 new" in site.load("fast", fast, counters="x").stdout
    assert " 0 new" in site.load("fast", fast).stdout
    assert site.sql("SELECT round(x), count(*) FROM fast_rate GROUP BY 1") == [(1000, 299)]


def test_wide_samplers_become_rows_of_live_sets(site):
    start = "1700000000.001100,1100,n1,1,0,0"
    site.write("in/a", f"{KEYS},rx_bytes#eth0,tx_bytes#eth0,rx_bytes#ib0\n{start},1,2,3\n")
    site.write("in/b", f"{KEYS},reads_comp#sda,sect_read#sda\n{start},4,5\n")
    site.write("in/c", f"{KEYS},ib.port_xmit_data#mlx5_0.1\n{start},6\n")
    site.write("in/d", f"{KEYS},fs_name,llite,read_bytes.sum,open\n{start},scratch,s-ff,7,8\n")
    site.write("in/e", f"{KEYS},cores_up,sys,per_core_cpu_enabled0,per_core_cpu_enabled1,"
                       f"per_core_sys0,per_core_sys1\n{start},1,9,1,0,9,0\n")
    site.run("in")
    assert site.sql("SELECT instance, rx_bytes, tx_bytes FROM netdev") == [("eth0", 1, 2),
                                                                           ("ib0", 3, None)]
    assert site.sql("SELECT instance, reads, sectors_read FROM diskstats") == [("sda", 4, 5)]
    assert site.sql("SELECT instance, port_xmit_data FROM infiniband") == [("mlx5_0/1", 24)]
    assert site.sql("SELECT instance, read_bytes, open FROM lustre") == [("scratch", 7, 8)]
    assert site.sql("SELECT instance, system FROM cpu") == [("cpu", 9), ("cpu0", 9)]


def test_unknown_columns_keep_each_value_as_it_is(site):
    values = [1, -2, 2.5, 2**64 - 1, None, 'a,"b"\nc', 2**53 + 1]
    text = ["1", "-2", "2.5", str(2**64 - 1), "", '"a,""b""\nc"', str(2**53 + 1)]
    site.run("-", set="mine", input=f"{KEYS},x\n" + "".join(
        f"{t + 1},0,n1,1,0,0,{value}\n" for t, value in enumerate(text)))
    values[3] = str(values[3])
    assert [x for x, in site.sql("SELECT x FROM mine ORDER BY time")] == values


def test_our_own_csv_gives_what_the_live_store_has(site, lab):
    node = lab.collector(interval="25ms", name='=n,"1"', samplers="meminfo,cpu,loadavg,netdev")
    live = lab.path("live.db")
    aggregator = lab.aggregator(producers=node.address, interval="25ms",
                                store=[f"sqlite:{live}", "csv:out"])
    wait_for(lambda: len(query(live, "SELECT * FROM meminfo")) > 8)
    aggregator.stop()
    site.run("out")
    for sql in ('time, node, ifnull(job_id, 0), MemFree, "Active(anon)" FROM meminfo',
                "time, node, instance, user, idle FROM cpu", "time, load1 FROM loadavg",
                "time, instance FROM netdev_rate", "set_name, metric, kind FROM metrics",
                "metric, unit FROM metrics WHERE set_name != 'meminfo'"):
        assert set(site.sql(f"SELECT {sql}")) == set(query(live, f"SELECT {sql}")) != set()
    again = lab.run("kmetric", "import", "out", db=live).stdout.splitlines()
    assert len(again) == 4 and all(": 0 new of" in line for line in again)


def test_sacct(site):
    assert "3 new of 3 jobs" in site.load("jobs", SACCT, timezone="UTC").stdout
    expected = [
        (7, "7_[1-2,9]", "=1+1", 0, "PENDING", None, None, 1, 4),
        (41, "41", 'a | "b"', 1001, "COMPLETED", NEW_YEAR + 10, NEW_YEAR + 176410, 3, 2048),
        (45, "7_3", "two\nlines", 0, "CANCELLED", NEW_YEAR + 60, None, 1, 4),
    ]
    sql = ("SELECT job_id, label, name, uid, state, start_time, end_time, nr_nodes, nr_cpus "
           "FROM jobs")
    assert site.sql(sql) == expected
    assert site.sql("SELECT job_id, node FROM job_nodes") == [
        (41, "n008"), (41, "n009"), (41, "n011"), (45, "n001")]
    assert "0 new of 3" in site.load("jobs", SACCT, timezone="UTC").stdout
    assert site.sql(sql) == expected


def test_sacct_by_default_has_fixed_columns_and_no_raw_ids(site):
    site.load("jobs", """\
JobID           JobName  Partition    Account  AllocCPUS      State ExitCode
------------ ---------- ---------- ---------- ---------- ---------- --------
7_3           two words      debug                     4 CANCELLED+      0:0
7_3.batch         batch                                4  CANCELLED     0:15
8            a_long_na+      debug    physics         16 OUT_OF_ME+    0:125
""")
    assert site.sql("SELECT job_id < 0, label, name, account, nr_cpus, state FROM jobs") == [
        (1, "7_3", "two words", None, 4, "CANCELLED"),
        (0, "8", "a_long_na+", "physics", 16, "OUT_OF_MEMORY")]
    site.load("more", "JobID|JobIDRaw|\n7_3|45|\n")
    assert site.sql("SELECT job_id, label FROM jobs") == [(8, "8"), (45, "7_3")]


def test_sacct_times_are_local_and_the_repeated_hour_is_told_apart(site):
    result = site.load("jobs", """JobID|Start|End|Elapsed
1|2026-10-25T02:30:00|2026-10-25T03:10:00|00:40:00
2|2026-10-25T02:30:00|2026-10-25T03:10:00|01:40:00
3|2026-10-25T02:50:00|2026-10-25T02:10:00|00:20:00
4|01/02/2026 10:00:00|Unknown|00:00:00
5|46023.5|Unknown|00:00:00
""", timezone="Europe/Paris", check=False)
    assert result.returncode == 1 and 'jobs:5: Start is "01/02/2026 10:00:00"' in result.stderr
    midnight = int(datetime(2026, 10, 25, tzinfo=timezone.utc).timestamp())
    assert site.sql(f"SELECT (start_time - {midnight}) / 60, (end_time - {midnight}) / 60 "
                    "FROM jobs") == [(90, 130), (30, 130), (50, 70)]
    assert "not a time zone" in site.run("jobs", timezone="Paris", check=False).stderr


def test_progress_shows_on_a_terminal(site):
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    with subprocess.Popen([BIN / "kmetric", "import", "--db", site.db, "-"], stderr=theirs,
                          stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        def feed():
            process.stdin.write(MEMINFO.encode() * 2000)
            try:
                return os.read(ours, 1000)
            except BlockingIOError:
                return None
        assert b"stdin: line " in wait_for(feed)
        process.stdin.close()
        assert process.wait(DEADLINE) == 0
    os.close(ours)
    os.close(theirs)


def test_a_requeued_job_has_its_new_nodes_and_no_end_yet(site):
    header = "JobID|State|Start|End|NodeList\n"
    site.load("jobs", header + f"5|NODE_FAIL|{NEW_YEAR}|{NEW_YEAR + 60}|n[1-2]\n")
    site.load("jobs", header + f"5|RUNNING|{NEW_YEAR + 600}|Unknown|n[2-3]\n")
    assert site.sql("SELECT start_time, end_time FROM jobs") == [(NEW_YEAR + 600, None)]
    assert site.sql("SELECT node FROM job_nodes") == [("n2",), ("n3",)]


def test_what_a_list_s_lines_repeat_is_one_row(site):
    def text(cpus):
        return f"{KEYS},cpu_list_entry_idx,cpu_list_name,cpu_list_user,ctxt\n" + "".join(
            f"1700000000.001,1000,{node},1,0,0,{cpu},cpu{cpu},{cpu},77\n"
            for node in ("n1", "n2") for cpu in cpus)

    assert "6 new of 6 rows" in site.load("stat", text([0, 1])).stdout
    assert "2 new of 8 rows" in site.load("stat", text([2, 1, 0])).stdout
    assert site.sql("SELECT node, ctxt FROM kstat ORDER BY 1") == [("n1", 77), ("n2", 77)]
    assert site.sql("SELECT count(*), sum(user) FROM cpu") == [(6, 6)]


def test_a_row_of_totals_is_no_job(site):
    result = site.load("jobs", "JobID,JobName,State,NCPUS\n4,a,FAILED,1\n5,b,PENDING,2\n9,Sum,,3\n",
                       check=False)
    assert "jobs:4: it is no job" in result.stderr
    assert site.sql("SELECT job_id FROM jobs") == [(4,), (5,)]
