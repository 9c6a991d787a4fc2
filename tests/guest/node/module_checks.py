# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The module on its own, in a guest of two CPUs that is called nid00042.cluster."""

import ctypes
import errno
import mmap
import os
import random
import select
import socket
import struct
import subprocess
import time
from pathlib import Path

from . import device as abi
from . import twins
from .device import MS, Device, module, parameter, refused, sh, wait_for, write

DEFAULT_SETS = {"meminfo", "vmstat", "cpu", "loadavg", "netdev"}
LIBC = ctypes.CDLL(None, use_errno=True)


def assert_unbroken(samples):
    generations = [sample.generation for sample in samples]
    assert generations == list(range(generations[0], generations[-1] + 1)), generations


def ticks_from_now(device, name, count):
    first = device.fresh(name).generation + 1
    wait_for(lambda: device.head(name) >= first + count)
    return device.history(name, first)


def check_modprobe_alone_starts_sampling():
    sh("modprobe kmetric")
    with Device() as device:
        device.tick()
        assert device.live() == DEFAULT_SETS
        for desc, head in device.rings():
            assert (desc.node, desc.component_id, desc.source) == ("nid00042", 42, abi.MODULE)
            assert (desc.interval, desc.nr_slots) == (1000 * MS, 120)
            sample = device.sample(desc, head)
            assert sample.tick % (1000 * MS) == 0 and sample.wall >= sample.tick
            assert sample.job == abi.JOB_UNKNOWN
        assert struct.unpack_from("<Q", device.map, 72)[0] < device.size / 2
    sh("rmmod kmetric")


def check_metrics_agree_with_proc_under_load():
    with module() as device, twins.load():
        wait_for(lambda: twins.PROC["loadavg"]()[""]["load5"])
        rows = {name: twins.compare(device, name) for name in DEFAULT_SETS}
        assert twins.coverage("vmstat", rows["vmstat"]) >= 0.95
        assert twins.coverage("meminfo", rows["meminfo"]) >= 0.68
    for name, label, busy in (
            ("meminfo", "", "SwapFree AnonHugePages Mlocked"), ("loadavg", "", "load1 load5"),
            ("vmstat", "", "pswpout numa_hit htlb_buddy_alloc_success thp_fault_alloc"),
            ("cpu", "cpu", "user system idle"), ("netdev", "lo", "rx_bytes tx_packets")):
        assert all(rows[name][label][metric] for metric in busy.split()), rows[name]


def check_a_million_reads_are_whole():
    with module("interval=1ms history=2 samplers=meminfo cpu=0") as device:
        device.tick()
        output = sh("taskset -c 1 build/tests/torn_reads 1000000")
    generations, compared = map(int, output.split())
    print(f"{generations} generations, {compared} snapshots compared")
    assert generations > 10 and compared > 900000


def as_ordinary_user():
    os.setresuid(65534, 65534, 65534)
    with refused(errno.EACCES):
        os.open(abi.PATH, os.O_RDWR)
    device = Device()
    assert device.fresh("meminfo").rows[""]["MemTotal"]
    with refused(errno.EACCES):
        mmap.mmap(device.fd, 4096, prot=mmap.PROT_READ | mmap.PROT_WRITE)
    with refused(errno.EINVAL):
        mmap.mmap(device.fd, 4096, mmap.MAP_PRIVATE, mmap.PROT_READ)
    with refused(errno.EINVAL):
        mmap.mmap(device.fd, device.size + 4096, prot=mmap.PROT_READ)
    LIBC.mmap.restype = ctypes.c_void_p
    page = ctypes.c_void_p(LIBC.mmap(None, 4096, mmap.PROT_READ, mmap.MAP_SHARED, device.fd, 0))
    assert ctypes.string_at(page, 7) == b"KMETRIC"
    assert LIBC.mprotect(page, 4096, mmap.PROT_WRITE) and ctypes.get_errno() == errno.EACCES
    for request in (abi.ATTACH, abi.OPEN_SET, abi.CLOSE_SET, abi.SET_JOB, abi.GET_SAMPLER,
                    abi.SET_SAMPLER, abi.ADD_PROBE, abi.REMOVE_PROBE):
        with refused(errno.EPERM):
            device.call(request, bytes(512))
    with refused(errno.EACCES):
        write(parameter("interval"), "1ms")


def check_an_ordinary_user_can_read_and_cannot_write():
    with module():
        subprocess.run("true", preexec_fn=as_ordinary_user, check=True)
        os.chmod(abi.PATH, 0o666)
        os.seteuid(65534)
        try:
            with refused(errno.EPERM):
                os.open(abi.PATH, os.O_RDWR)
        finally:
            os.seteuid(0)
        with Device(writable=True) as root, refused(errno.EINVAL):
            mmap.mmap(root.fd, 4096, mmap.MAP_PRIVATE)


def check_poll_and_read_follow_the_ticks():
    with module("samplers=none") as device, Device(writable=True) as collector:
        collector.attach()
        os.set_blocking(device.fd, False)
        assert not select.select([device.fd], [], [], 0.05)[0]
        with refused(errno.EAGAIN):
            device.tick()
        collector.sampler("loadavg", abi.SET_SAMPLER, running=True, interval=10 * MS)
        assert select.select([device.fd], [], [], 120)[0]
        collector.sampler("loadavg", abi.SET_SAMPLER)
        assert device.tick() == device.head("loadavg") > 0
        assert not select.select([device.fd], [], [], 0.05)[0]


def vmalloc_areas():
    return len(Path("/proc/vmallocinfo").read_text().splitlines())


def check_a_hundred_loads_are_clean():
    areas = vmalloc_areas()
    image = Path(os.environ["KMETRIC_KO"]).read_bytes()
    for _ in range(100):
        assert not LIBC.init_module(image, len(image), b"interval=1ms region_size=512K history=9")
        with Device() as device:
            device.tick()
        assert not LIBC.delete_module(b"kmetric", os.O_NONBLOCK)
    wait_for(lambda: vmalloc_areas() < areas + 50)
    assert "kmetric" not in sh("ps -eo comm") and not os.path.exists(abi.PATH)


def register_for_rdma(address, size):
    """Returns the function that undoes it."""
    verbs = ctypes.CDLL("libibverbs.so.1")

    def call(name, *arguments):
        function = getattr(verbs, name)
        function.restype = ctypes.c_void_p
        result = function(*map(ctypes.c_void_p, arguments))
        assert result, name
        return result
    first = ctypes.c_void_p.from_address(call("ibv_get_device_list", None)).value
    region = call("ibv_reg_mr", call("ibv_alloc_pd", call("ibv_open_device", first)), address,
                  size, 4)
    return lambda: verbs.ibv_dereg_mr(ctypes.c_void_p(region))


def check_rmmod_waits_for_mappings_and_spares_pinned_pages():
    sh("modprobe kmetric interval=1ms")
    device = Device(writable=True)
    os.close(device.fd)
    assert subprocess.run(["rmmod", "kmetric"], stderr=subprocess.DEVNULL).returncode
    deregister = register_for_rdma(abi.address_of(device.map), device.size)
    # A pipe that holds the first page shows what an adapter would go on reading.
    pipe = os.pipe()
    assert LIBC.vmsplice(pipe[1], struct.pack("<2Q", abi.address_of(device.map), 16), 1, 0) == 16
    device.map.close()
    sh("rmmod kmetric")
    twins.touched(32).close()
    assert os.read(pipe[0], 16) == b"KMETRIC\0" + struct.pack("<2I", 1, 1), "not whole and closed"
    assert deregister() == 0


def check_scribbling_crashes_nothing():
    with module("interval=1ms"), Device(writable=True) as device:
        device.attach()
        header, chance = device.map[:128], random.Random(1)
        for turn, rubbish in enumerate((chance.randbytes(device.size), b"\xff" * device.size,
                                        bytes(device.size), chance.randbytes(device.size))):
            device.map[:] = rubbish
            if turn % 2:
                device.map[:128] = header
            sh(f"for i in 1 2; do ip link add s{turn}$i type dummy; done")
            device.open_set("own", [f"m{i}" for i in range(turn + 1)])
            device.sampler("cpu", abi.SET_SAMPLER, running=turn % 2)
            device.tick(5)
            reader = subprocess.run(["kmetric", "ls", "-l"], capture_output=True)
            assert reader.returncode in (0, 1), reader
        assert device.sampler("vmstat").running and not device.sampler("vmstat").error
    sh("for i in 01 02 11 12 21 22 31 32; do echo link del s$i; done | ip -batch -")


def check_bad_parameters_are_refused_by_name():
    log = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
    image = Path(os.environ["KMETRIC_KO"]).read_bytes()
    for bad in ("interval=10", "interval=999us", "interval=25h", "interval=99999999999999h",
                "offset=-1s", "history=1", "region_size=4K", "region_size=4Q", "cpu=9999",
                "free_running=perhaps", "samplers=cpu,memory"):
        os.lseek(log, 0, os.SEEK_END)
        assert LIBC.init_module(image, len(image), bad.encode()), bad
        assert ctypes.get_errno() == errno.EINVAL
        message = os.read(log, 8192).decode()
        assert bad in message or '"memory"' in message, message
    os.close(log)
    with module("interval=1.5s offset=2ms history=7 region_size=1M samplers=cpu,netdev") as device:
        with refused(errno.EINVAL):
            write(parameter("interval"), "soon")
        assert parameter("interval").read_text() == "1500ms\n"
        assert device.info()[:4] == (1 << 20, 1500 * MS, 2 * MS, 7)
        assert device.live() == {"cpu", "netdev"} and device.desc("cpu").nr_slots == 7


def check_timing_changes_on_the_fly():
    with module("interval=1h history=2000 samplers=loadavg") as device:
        for interval, offset in ((1, 0), (30, 7)):
            write(parameter("offset"), f"{offset}ms\n")
            write(parameter("interval"), f"{interval}ms\n")
            samples = ticks_from_now(device, "loadavg", 10)
            assert device.desc("loadavg").interval == interval * MS
            assert {sample.tick % (interval * MS) for sample in samples} == {offset * MS}
            assert all(a.tick < b.tick <= b.wall for a, b in zip(samples, samples[1:]))
        write(parameter("free_running"), "Y")
        phases = {sample.tick % (30 * MS) for sample in ticks_from_now(device, "loadavg", 3)}
        assert len(phases) == 1 and phases != {7 * MS}


def check_ticks_survive_clock_steps():
    with module("interval=40ms") as device:
        for step in (-3600.017, 7200.005, -3599.988):
            time.clock_settime(time.CLOCK_REALTIME, time.time() + step)
            for sample in ticks_from_now(device, "cpu", 2):
                assert sample.tick % (40 * MS) == 0 and abs(sample.tick / 1e9 - time.time()) < 600


def check_ticks_survive_suspension():
    with module("interval=40ms") as device:
        write("/sys/power/pm_test", "freezer")
        write("/sys/module/suspend/parameters/pm_test_delay", 1)
        before = device.fresh("cpu").generation
        write("/sys/power/state", "freeze")
        device.fresh("cpu")
        samples = device.history("cpu", before)
        # The kernel's "second" is a delay loop, which a busy host makes it calibrate badly.
        assert max(b.mono - a.mono for a, b in zip(samples, samples[1:])) >= 3 * 40 * MS
        assert all(sample.tick % (40 * MS) == 0 for sample in samples)


def check_cpu_hotplug_loses_no_sample():
    with module("interval=5ms cpu=1 history=20000 region_size=64M samplers=cpu,vmstat") as device:
        thread = int(sh("pgrep -x kmetric"))
        for online, cpu, labels in ((0, 0, {"cpu", "cpu0"}), (1, 1, {"cpu", "cpu0", "cpu1"})) * 2:
            write("/sys/devices/system/cpu/cpu1/online", online)
            assert device.fresh("cpu").rows.keys() == labels
            assert device.info()[4] == cpu and os.sched_getaffinity(thread) == {cpu}
        write(parameter("cpu"), -1)
        assert os.sched_getaffinity(thread) == {0}
        times, events = device.history("cpu"), device.history("vmstat")
    assert_unbroken(times)
    assert [sample.tick for sample in times] == [sample.tick for sample in events[:len(times)]]
    for samples, label, metric in ((times, "cpu0", "system"), (times, "cpu1", "system"),
                                   (events, "", "pgfault"), (events, "", "numa_hit")):
        values = [sample.rows[label][metric] for sample in samples if label in sample.rows]
        assert values == sorted(values), (label, metric)


def send_through(name, address, count):
    sh(f"ip addr add {address}.1/24 dev {name}; ip link set {name} up")
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        for _ in range(count):
            udp.sendto(bytes(100), (f"{address}.2", 9))
    sh(f"ip link set {name} down")


def check_nics_come_and_go_with_no_sample_lost():
    if os.path.exists("/proc/sys/net/ipv6"):  # the debug kernel has none
        write("/proc/sys/net/ipv6/conf/default/disable_ipv6", 1)
    with module("history=4000 region_size=64M samplers=netdev,loadavg interval=20ms") as device:
        sh("ip link add first type dummy; ip link add second type dummy")
        send_through("first", "198.51.100", 3)
        send_through("second", "203.0.113", 5)
        sh("for i in 1 2 3 4 5 6; do echo link add more$i type dummy; done | ip -batch -")
        assert {"first", "more6"} < device.fresh("netdev").rows.keys()
        sh("ip link del first; ip link set second name 2nd")
        start = device.fresh("netdev")
        assert start.rows.keys() == twins.PROC["netdev"]().keys()
        assert start.rows["2nd"]["tx_packets"] == 5
        sh("for i in 2nd more1 more2 more3 more4 more5 more6; do echo link del $i; done |"
           "ip -batch -")
        assert "2nd" not in device.fresh("netdev").rows
        assert len(device.rings("netdev")) > 1, "the ring never had to grow"
        samples, others = device.history("netdev"), device.history("loadavg")
    assert_unbroken(samples)
    assert [sample.tick for sample in samples] == [sample.tick for sample in others[:len(samples)]]
    for label, most in (("first", 3), ("second", 5), ("more1", 0)):
        counts = [sample.rows[label]["tx_packets"] for sample in samples if label in sample.rows]
        assert counts == sorted(counts) and counts[-1] == most, (label, counts)


def check_the_collector_controls_each_sampler():
    with module() as reader, Device(writable=True) as device:
        with refused(errno.EPERM):
            device.sampler("cpu")
        device.attach()
        assert {device.sampler("", index=i).name for i in range(5)} == DEFAULT_SETS
        with refused(errno.ENOENT):
            device.sampler("", index=5)
        with refused(errno.ERANGE):
            device.sampler("cpu", abi.SET_SAMPLER, running=True, interval=MS - 1)
        device.sampler("cpu", abi.SET_SAMPLER, running=True, interval=60 * MS, offset=20 * MS)
        write(parameter("interval"), "10ms")
        slow = {sample.tick for sample in ticks_from_now(reader, "cpu", 3)}
        assert {tick % (60 * MS) for tick in slow} == {20 * MS}
        assert (reader.desc("cpu").interval, reader.desc("vmstat").interval) == (60 * MS, 10 * MS)

        with refused(errno.EBUSY):
            device.open_set("loadavg")
        device.sampler("loadavg", abi.SET_SAMPLER)
        stopped, head = reader.rings("loadavg")[0]
        assert stopped.flags == abi.STALE
        index = device.open_set("loadavg")
        taken = reader.desc("loadavg")
        assert (taken.incarnation, taken.first, taken.flags) == (stopped.incarnation, head + 1, 0)
        with refused(errno.EBUSY):
            device.sampler("loadavg", abi.SET_SAMPLER, running=True)
        device.call(abi.CLOSE_SET, struct.pack("<I", index))
        device.sampler("loadavg", abi.SET_SAMPLER, running=True)
        assert "load1" in reader.fresh("loadavg").rows[""]


def check_the_collectors_sets_go_stale_and_resume():
    with module() as reader:
        with Device(writable=True) as device, Device(writable=True) as rival:
            device.attach("n7", 7)
            with refused(errno.EBUSY):
                rival.attach()
            device.call(abi.SET_JOB, struct.pack("<Q", 99))
            index = device.open_set("kept")
            device.open_set("dropped")
            assert device.open_set("kept", interval=5 * MS) == index
            assert reader.desc("kept").interval == 5 * MS
            assert {(desc.node, desc.component_id) for desc, _ in reader.rings()} == {("n7", 7)}
            assert reader.fresh("cpu").job == 99
            for bad in ({"nr_metrics": 0}, {"label_size": 3}, {"max_rows": 0}, {"flags": 8}):
                with refused(errno.EINVAL):
                    device.open_set("bad", **bad)
            with refused(errno.ENOENT):
                device.call(abi.CLOSE_SET, struct.pack("<I", 0))
        assert reader.live() == DEFAULT_SETS and reader.fresh("cpu").job == abi.JOB_UNKNOWN
        with Device(writable=True) as device:
            device.attach("n7", 7)
            assert device.open_set("kept") == index
            write(parameter("interval"), "500ms")
            wait_for(lambda: not reader.rings("dropped"))
            assert reader.live() == DEFAULT_SETS | {"kept"}


def check_a_full_region_names_the_parameter():
    with module("region_size=64K interval=20ms") as reader, Device(writable=True) as device:
        device.attach()
        states = [device.sampler(name) for name in DEFAULT_SETS]
        assert any(state.error == errno.ENOSPC for state in states)
        assert all("region_size" in state.reason for state in states), states
        assert reader.fresh("meminfo").rows[""]["MemTotal"]


def check_a_short_history_grows_when_room_comes_free():
    with module("region_size=256K samplers=none") as reader, Device(writable=True) as device:
        device.attach()
        hog = device.open_set("hog", nr_slots=1700)
        device.sampler("cpu", abi.SET_SAMPLER, running=True, interval=200 * MS)
        assert reader.desc("cpu").nr_slots < 120 and "region_size" in device.sampler("cpu").reason
        device.call(abi.CLOSE_SET, struct.pack("<I", hog))
        wait_for(lambda: not device.sampler("cpu").reason)
        reader.fresh("cpu")
        assert reader.desc("cpu").nr_slots == 120 and len(reader.rings("cpu")) == 2


def check_arrays_are_folded_and_bad_ones_refused():
    array = mmap.mmap(-1, 4096)
    start = abi.address_of(array)
    struct.pack_into("<3Q40x3Q", array, 0, 11, 1 << 63, 3, 20, 7, 4)
    with module() as reader, Device(writable=True) as device:
        device.attach()
        for fold, nr_rows, rows in (
                (1, 1, {"": {"a": 11}}), (2, 2, {"": {"a": 31, "b": (1 << 63) + 7}}),
                (3, 9, {"cpu0": {"a": 11}, "cpu1": {"a": 20, "b": 7}}),
                (4, 9, {"11": {"b": 3}, "20": {"a": 7, "b": 4}})):
            device.add_probe(f"fold{fold}", start, "ab", nr_rows, fold=fold)
            assert reader.fresh(f"fold{fold}").rows == rows
        for bad in ({"fold": 5}, {"nr_rows": 2}, {"row_size": 12}, {"row_size": 0}, {"flags": 2},
                    {"fold": 2, "nr_rows": 2**32 - 1}, {"fold": 4, "row_size": 8}):
            with refused(errno.EINVAL):
                device.add_probe("bad", start, **bad)
        with refused(errno.EFAULT):
            device.add_probe("bad", 4096)
        with refused(errno.EBUSY):
            device.add_probe("cpu", start)
        with refused(errno.EINVAL):
            device.add_probe("meminfo", start, ["NoSuchField"], flags=1)
        device.call(abi.REMOVE_PROBE, struct.pack("56s", b"fold1"))
        assert reader.desc("fold1").flags == abi.STALE
