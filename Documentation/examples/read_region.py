#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Prints the newest sample of each set in a region, as lines of JSON.

    read_region.py [REGION]      default: /dev/kmetric

It follows include/uapi/kmetric_region.h. Python has no memory barriers, so it reads as an RDMA
adapter does: it copies first, and then trusts only what has the right checksum.
It needs xxhash (Debian: python3-xxhash).
"""

import json
import mmap
import struct
import sys
from collections.abc import Iterator
from typing import NamedTuple

from xxhash import xxh64_intdigest

HEADER = struct.Struct("<8sI4xQQ48xI44x")
MARK = struct.Struct("<QQ")
DESC = struct.Struct("<10Q5I2HIHB17x72s56s")
METRIC = struct.Struct("<64s12sB3x")
SAMPLE = struct.Struct("<3Q32xII")
FORMATS = {1: "Q", 2: "q", 3: "d", 4: "64s"}
RETIRED, STALE = 1, 2


class Ring(NamedTuple):
    """struct kmetric_ring_desc"""

    checksum: int
    stamp: int
    incarnation: int
    component_id: int
    schema_id: int
    schema_offset: int
    slots_offset: int
    first_generation: int
    last_generation: int
    interval_ns: int
    meta_generation: int
    slot_size: int
    nr_slots: int
    max_rows: int
    nr_metrics: int
    nr_texts: int
    label_size: int
    uid: int
    flags: int
    source: int
    node: bytes
    name: bytes


def text(field: bytes) -> str:
    return field.split(b"\0")[0].decode(errors="backslashreplace")


def rows_of(ring: Ring, schema: bytes, data: bytes) -> Iterator[dict[str, object]]:
    names, _, types = zip(*METRIC.iter_unpack(schema), strict=True)
    layout = f"<{ring.label_size}s{(ring.nr_metrics + 63) // 64 * 8}s"
    layout += "".join(FORMATS[t] for t in types)
    for label, bits, *values in struct.iter_unpack(layout, data):
        missing = int.from_bytes(bits, "little")
        values = [text(v) if isinstance(v, bytes) else v for v in values]
        metrics = {text(n): None if missing >> i & 1 else values[i] for i, n in enumerate(names)}
        yield {"instance": text(label), "metrics": metrics}


def read_set(region: mmap.mmap, descs: int, index: int) -> dict[str, object] | None:
    """None for an entry that is free, retired, empty or in the middle of a change."""
    stamp, head = MARK.unpack_from(region, HEADER.size + index * MARK.size)
    raw = region[descs + index * DESC.size : descs + (index + 1) * DESC.size]
    ring = Ring._make(DESC.unpack(raw))
    if not stamp or ring.checksum != xxh64_intdigest(raw[8:], ring.incarnation):
        return None
    if ring.flags & RETIRED or head < ring.first_generation:
        return None
    schema = region[ring.schema_offset : ring.schema_offset + ring.nr_metrics * METRIC.size]
    start = ring.slots_offset + head % ring.nr_slots * ring.slot_size
    slot = region[start : start + ring.slot_size]
    _, checksum, tick_ns, _, size = SAMPLE.unpack_from(slot)
    if checksum != xxh64_intdigest(slot[16:size], (ring.incarnation + head) % 2**64):
        return None
    if ring.schema_id != xxh64_intdigest(schema, ring.label_size):
        return None
    return {
        "node": text(ring.node),
        "set": text(ring.name),
        "time": tick_ns / 1e9,
        "generation": head,
        "stale": bool(ring.flags & STALE),
        "rows": list(rows_of(ring, schema, slot[SAMPLE.size : size])),
    }


def main(path: str = "/dev/kmetric") -> None:
    with open(path, "rb") as file:
        with mmap.mmap(file.fileno(), HEADER.size, prot=mmap.PROT_READ) as start:
            magic, version, size, descs, nr_rings = HEADER.unpack(start)
        if (magic, version) != (b"KMETRIC\0", 1):
            sys.exit(f"{path} is not a kmetric region of version 1")
        region = mmap.mmap(file.fileno(), size, prot=mmap.PROT_READ)
    for index in range(nr_rings):
        # A change takes the writer microseconds, so a second look almost always succeeds.
        sample = read_set(region, descs, index) or read_set(region, descs, index)
        if sample:
            print(json.dumps(sample))


if __name__ == "__main__":
    main(*sys.argv[1:2])
