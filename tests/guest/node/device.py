# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""/dev/kmetric, written from the ABI's headers alone and sharing no code with the product."""

import contextlib
import ctypes
import errno
import fcntl
import mmap
import os
import struct
import subprocess
import time
from collections import namedtuple
from pathlib import Path

PATH = "/dev/kmetric"
RETIRED, STALE = 1, 2
MODULE, BPF, FILE = 1, 2, 3
JOB_UNKNOWN = 2**64 - 1
MS = 10**6

DESC = struct.Struct("<10Q5I2HIH2B16x72s56s")
Desc = namedtuple("Desc", "checksum stamp incarnation component_id schema_id schema_offset "
                  "slots_offset first last interval meta_generation slot_size nr_slots max_rows "
                  "nr_metrics nr_texts label_size uid flags source reserved node name")
METRIC = struct.Struct("<64s12s4B")
Metric = namedtuple("Metric", "name unit type kind")
SAMPLE = struct.Struct("<6Q4I")
Sample = namedtuple("Sample", "generation tick wall mono job rows")
SAMPLER = struct.Struct("<56s2Q2IQ2I128s16x")
Sampler = namedtuple("Sampler", "name interval offset running index missed source error reason")
PROBE = struct.Struct("<56s4Q3I2H16x")


def _request(direction, number, size):
    return direction << 30 | size << 16 | 0xc7 << 8 | number


INFO, ATTACH, OPEN_SET = _request(2, 0, 64), _request(1, 1, 96), _request(3, 2, 272)
CLOSE_SET, SET_JOB = _request(1, 3, 4), _request(1, 4, 8)
GET_SAMPLER, SET_SAMPLER = _request(3, 5, SAMPLER.size), _request(3, 6, SAMPLER.size)
ADD_PROBE, REMOVE_PROBE = _request(1, 7, PROBE.size), _request(1, 8, 56)


def text(field):
    return field.split(b"\0")[0].decode()


def address_of(buffer):
    return ctypes.addressof(ctypes.c_char.from_buffer(buffer))


def sh(command):
    return subprocess.run(command, shell=True, check=True, text=True, stdout=subprocess.PIPE).stdout


def write(path, value):
    Path(path).write_text(str(value))


def parameter(name):
    return Path("/sys/module/kmetric/parameters", name)


def wait_for(condition):
    end = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < end, "still waiting after 120 s"
        time.sleep(0.02)
    return value


@contextlib.contextmanager
def refused(*numbers):
    try:
        yield
    except OSError as error:
        assert error.errno in numbers, error
    else:
        raise AssertionError(f"allowed, but should give {errno.errorcode[numbers[0]]}")


class Device:
    def __init__(self, writable=False):
        self.fd = os.open(PATH, os.O_RDWR if writable else os.O_RDONLY)
        self.size = self.info()[0]
        self.map = mmap.mmap(self.fd, self.size,
                             prot=mmap.PROT_READ | (mmap.PROT_WRITE if writable else 0))
        self.schemas = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.map.close()
        os.close(self.fd)

    def call(self, request, argument):
        buffer = bytearray(argument)
        fcntl.ioctl(self.fd, request, buffer)
        return buffer

    def info(self):
        """The region's size, the interval, the offset, the history and the CPU."""
        return struct.unpack_from("<3Q2I", self.call(INFO, bytes(64)))

    def tick(self, count=1):
        for _ in range(count):
            number = struct.unpack("<Q", os.read(self.fd, 8))[0]
        return number

    def rings(self, name=None):
        """Pairs of a descriptor and its head, the oldest ring first."""
        descs, = struct.unpack_from("<Q", self.map, 24)
        found = []
        for i in range(struct.unpack_from("<I", self.map, 80)[0]):
            stamp, head = struct.unpack_from("<2Q", self.map, 128 + 16 * i)
            desc = Desc(*DESC.unpack_from(self.map, descs + DESC.size * i))
            if stamp and name in (None, text(desc.name)):
                found.append((desc._replace(name=text(desc.name), node=text(desc.node)), head))
        return sorted(found, key=lambda ring: ring[0].meta_generation)

    def live(self):
        return {desc.name for desc, _ in self.rings() if not desc.flags & (RETIRED | STALE)}

    def desc(self, name):
        return self.rings(name)[-1][0]

    def head(self, name):
        return max((head for _, head in self.rings(name)), default=0)

    def metrics(self, desc):
        if desc.schema_id not in self.schemas:
            fields = METRIC.iter_unpack(
                self.map[desc.schema_offset:desc.schema_offset + desc.nr_metrics * METRIC.size])
            self.schemas[desc.schema_id] = [Metric(text(name), text(unit), type_, kind)
                                            for name, unit, type_, kind, *_ in fields]
        return self.schemas[desc.schema_id]

    def sample(self, desc, generation):
        """Its rows are {label: {metric: value}}, without the missing values. None if it is gone."""
        start = desc.slots_offset + generation % desc.nr_slots * desc.slot_size
        slot = self.map[start:start + desc.slot_size]
        found, _, *moment, _, _, nr_rows, _ = SAMPLE.unpack_from(slot)
        if not generation or found != generation or self.map[start:start + 8] != slot[:8]:
            return None
        metrics = self.metrics(desc)
        row = struct.Struct(f"<{desc.label_size}s{(len(metrics) + 63) // 64 * 8}s" +
                            "".join(" Qqd"[metric.type] for metric in metrics))
        rows = {}
        for i in range(nr_rows):
            label, bits, *values = row.unpack_from(slot, SAMPLE.size + i * row.size)
            missing = int.from_bytes(bits, "little")
            rows[text(label)] = {metric.name: value for m, (metric, value)
                                 in enumerate(zip(metrics, values)) if not missing >> m & 1}
        assert len(rows) == nr_rows, "two rows have one label"
        return Sample(generation, *moment, rows)

    def history(self, name, first=1):
        return [sample for desc, head in self.rings(name)
                for generation in range(max(desc.first, first, head - desc.nr_slots + 1), head + 1)
                if (sample := self.sample(desc, generation))]

    def fresh(self, name, since=None):
        """The newest sample, once that was begun after `since`, which is now by default."""
        since = since or time.monotonic_ns()

        def newest():
            samples = self.history(name, self.head(name))
            return samples and samples[-1].mono > since and samples[-1]
        return wait_for(newest)

    def attach(self, node="guest", component_id=0):
        self.call(ATTACH, struct.pack("<72sQ16x", node.encode(), component_id))

    def open_set(self, name, names=("value",), interval=MS, **fields):
        table = metric_table(names)
        desc = Desc(*DESC.unpack(bytes(DESC.size)))._replace(**{
            "name": name.encode(), "nr_metrics": len(names), "max_rows": 1, "nr_slots": 4,
            "interval": interval, "source": FILE, **fields})
        reply = self.call(OPEN_SET, DESC.pack(*desc) + struct.pack("<Q8x", address_of(table)))
        return struct.unpack_from("<I", reply, DESC.size + 8)[0]

    def sampler(self, name, request=GET_SAMPLER, running=False, interval=0, offset=0, index=0):
        reply = self.call(request, SAMPLER.pack(name.encode(), interval, offset, running, index,
                                                0, 0, 0, b""))
        state = Sampler(*SAMPLER.unpack(reply))
        return state._replace(name=text(state.name), reason=text(state.reason))

    def add_probe(self, name, array, names=("a",), nr_rows=1, row_size=64, fold=1, flags=0):
        table = metric_table(names)
        self.call(ADD_PROBE, PROBE.pack(name.encode(), 0, 0, address_of(table), array, len(names),
                                        nr_rows, row_size, fold, flags))


def metric_table(names):
    return bytearray(b"".join(METRIC.pack(name.encode(), b"", 1, 1, 0, 0) for name in names))


@contextlib.contextmanager
def module(parameters="interval=20ms"):
    """Loads the module for the block, and gives a reader."""
    subprocess.run(["insmod", os.environ["KMETRIC_KO"], *parameters.split()], check=True)
    try:
        with Device() as device:
            yield device
    finally:
        subprocess.run(["rmmod", "kmetric"], check=True)
