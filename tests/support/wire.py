# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The frames of user/lib/protocol.h, for tests that play one side of a connection."""

import struct

HELLO, PROOF, REFUSAL, STREAM, RING, WANT, SAMPLE, ROUND, RDMA_ASK = 1, 2, 3, 4, 5, 8, 9, 10, 11
EXPORTER, PULLER = 1, 2


def frame(kind, payload=b"", ring=0):
    return struct.pack("<IHHII", len(payload), kind, 0, ring, 0) + payload


def hello(role, has_key):
    return frame(HELLO, b"KMETRIP1" + struct.pack("<IBBH", 1, role, has_key, 0) + bytes(32))


def frames(data):
    while data:
        size, kind = struct.unpack_from("<IH", data)
        yield kind, data[:16 + size]
        data = data[16 + size:]


def next_frame(reader, wanted):
    """The ring and the payload of the next frame of this kind."""
    while True:
        size, kind, _, ring, _ = struct.unpack("<IHHII", reader.read(16))
        payload = reader.read(size)
        if kind == wanted:
            return ring, payload
