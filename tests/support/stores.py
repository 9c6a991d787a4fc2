# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Plants samples in a store, through the store's own code and with no daemon.

    with Feed(f"sqlite:{path}") as feed:
        feed.put("meminfo", T0, {"Active": 5}, job=42)
        feed.put("cpu", T0, {"cpu0": {Counter("idle"): 100}}, node="n2")

A sample's values are {metric: value}, or {instance: {metric: value}}. None is a missing value.
"""

import collections
import contextlib
import json
import os
import sqlite3
import struct
import subprocess
from dataclasses import dataclass
from decimal import Decimal

from .daemons import BUILD

T0 = 1_700_000_000
U64, S64, F64, TEXT = 1, 2, 3, 4
REASONS = ("overrun", "restart", "reboot")


@dataclass(frozen=True)
class Gauge:
    name: str
    unit: str = ""
    type: int = U64
    wrap_bits: int = 0
    kind: int = 1


@dataclass(frozen=True)
class Counter(Gauge):
    kind: int = 2


class StoreError(Exception):
    pass


def raw(data):
    """A name of any bytes."""
    return "".join(chr(byte if byte < 0x80 else 0xf700 + byte) for byte in data)


def nanoseconds(seconds):
    return int(Decimal(str(seconds)) * 10**9)


def signed(value):
    return value - 2**64 if value >= 2**63 else value


def encode(metric, value):
    if value is None or metric.type == TEXT:
        return value
    return struct.unpack("q", struct.pack("d", value))[0] if metric.type == F64 else signed(value)


class Feed:
    """A store that is open. Leaving the block commits and closes it."""

    def __init__(self, spec, env=None, **options):
        words = [f"{key.replace('_', '-')}={value}" for key, value in options.items()]
        self.process = subprocess.Popen(
            [BUILD / "tests/store_feed", spec, *words], stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, text=True, env={**os.environ, **(env or {})})
        self.generations = collections.Counter()
        try:
            self.answer()
        except StoreError:
            self.kill()
            raise

    def answer(self):
        answer = json.loads(self.process.stdout.readline())
        if answer["error"]:
            raise StoreError(answer["error"])
        return answer

    def send(self, **command):
        print(json.dumps(command), file=self.process.stdin)

    def ask(self, command):
        self.send(**{command: True})
        self.process.stdin.flush()
        return self.answer()

    def put(self, name, time, values, metrics=None, **details):
        """One sample. With `metrics`, the values are rows of [instance or None, value...]."""
        if metrics is None:
            has_rows = all(isinstance(value, dict) for value in values.values())
            rows = values if has_rows else {None: values}
            metrics = list(next(iter(rows.values())))
            values = [[label, *row.values()] for label, row in rows.items()]
        metrics = [Gauge(metric) if isinstance(metric, str) else metric for metric in metrics]
        sample = self.header(name, time, **details)
        sample["metrics"] = [vars(metric) for metric in metrics]
        sample["label_size"] = 0 if values and values[0][0] is None else 64
        sample["rows"] = [[label, *map(encode, metrics, row)] for label, *row in values]
        self.send(sample=sample)

    def header(self, name, time, node="n1", job=0, incarnation=1, generation=None, mono=None,
               gap=None, **others):
        """`gap` is (reason, number lost, time of the sample before it). `uid` makes an app."""
        key = (node, name, incarnation)
        first = self.generations[key] + 1
        self.generations[key] = generation or first + (gap[1] if gap else 0)
        if gap:
            others["gap"] = {"reason": REASONS.index(gap[0]), "first_generation": first,
                             "nr_lost": gap[1], "start_ns": nanoseconds(gap[2])}
        return {"node": node, "set": name, "incarnation": signed(incarnation), "component_id": 7,
                "generation": self.generations[key], "job_id": -1 if job is None else signed(job),
                "tick_ns": nanoseconds(time), "wall_ns": nanoseconds(time) + 250_000,
                "mono_ns": nanoseconds(time if mono is None else mono), "duration_ns": 9000,
                **others}

    def commit(self):
        """Returns how many rows were new to an import."""
        return self.ask("commit")["new"]

    def abort(self):
        self.ask("abort")

    def cursors(self):
        return sorted(map(tuple, self.ask("cursors")["cursors"]))

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        try:
            if not kind and self.process.returncode is None:
                self.commit()
                self.process.communicate(timeout=60)
                assert self.process.returncode == 0
        finally:
            if self.process.returncode is None:
                self.kill()


def query(path, sql, *parameters):
    with contextlib.closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as connection:
        return connection.execute(sql, parameters).fetchall()


def column(path, sql, *parameters):
    return [row[0] for row in query(path, sql, *parameters)]
