# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Compares what a store holds with what the nodes produced.

A simulated node's values follow from its number and the generation, so a row that is missing,
repeated, torn or moved cannot pass.
"""

import csv
from collections import defaultdict
from pathlib import Path

from . import sim
from .daemons import query, wait_for


def _values(node, generation, nr_metrics):
    return [sim.value(int(node[-5:]), generation, metric) for metric in range(nr_metrics)]


def generations(database, name):
    """The stored generations of a set, in order, by (node, incarnation)."""
    found = defaultdict(list)
    has_rows = query(database, "SELECT 1 FROM pragma_table_info(?) WHERE name = 'instance'", name)
    rows = query(database, f'SELECT node, incarnation, generation, {"instance" if has_rows else 0}'
                           f' FROM "{name}" ORDER BY generation')
    assert len(rows) == len(set(rows)), f"{name} has a row twice"
    for node, incarnation, generation in dict.fromkeys(row[:3] for row in rows):
        found[node, incarnation].append(generation)
    return found


def check_unbroken(database, name):
    """Every generation from the first to the last is there once, or is on record as lost."""
    series = generations(database, name)
    for (node, incarnation), stored in series.items():
        gaps = query(database, "SELECT first_generation, nr_lost FROM gaps"
                     " WHERE node = ? AND set_name = ? AND incarnation = ?",
                     node, name, incarnation)
        lost = [generation for first, count in gaps for generation in range(first, first + count)]
        both = sorted(stored + lost)
        assert both == list(range(both[0], both[-1] + 1)), f"{name} of {node}: lost {gaps}"
    return series


def check_sim_values(database, nr_metrics):
    columns = ", ".join(f"m{metric:03}" for metric in range(nr_metrics))
    rows = query(database, f"SELECT node, generation, {columns} FROM sim")
    for node, generation, *values in rows:
        assert values == _values(node, generation, nr_metrics), f"{node} at {generation}"


def csv_rows(path):
    """The header and the rows of a file that has no torn line."""
    text = Path(path).read_text()
    assert text.endswith("\n"), f"{path} ends in mid-line"
    header, *rows = csv.reader(text.splitlines())
    assert header[0] == "#Time"
    assert all(len(row) == len(header) and row != header for row in rows), f"a torn line in {path}"
    return header, rows


class Stores:
    """An SQLite and a CSV store that simulated nodes are to fill from their first sample on."""

    def __init__(self, folder, nr_nodes, nr_metrics):
        Path(folder).mkdir(exist_ok=True)
        self.database, self.csv = Path(folder, "all.db"), Path(folder, "csv")
        self.specs = [f"sqlite:{self.database}", f"csv:{self.csv}"]
        self.nr_nodes, self.nr_metrics = nr_nodes, nr_metrics

    def reached(self):
        """The generation that every node has reached in the database."""
        newest = query(self.database, "SELECT max(generation) FROM sim GROUP BY node")
        return min(newest)[0] if len(newest) == self.nr_nodes else 0

    def csv_reached(self):
        path = self.csv / "sim.csv"
        counts = defaultdict(int)
        for line in path.read_bytes().split(b"\n")[1:-1] if path.exists() else []:
            counts[line.split(b",", 3)[2]] += 1
        return min(counts.values()) if len(counts) == self.nr_nodes else 0

    def wait_for(self, generation):
        wait_for(lambda: self.reached() >= generation, f"generation {generation} in SQLite")
        wait_for(lambda: self.csv_reached() >= generation, f"generation {generation} in CSV")

    def check(self):
        """For when the aggregator has ended."""
        assert query(self.database, "SELECT * FROM gaps") == []
        series = check_unbroken(self.database, "sim")
        assert [stored[0] for stored in series.values()] == [1] * self.nr_nodes
        check_sim_values(self.database, self.nr_metrics)

        count = defaultdict(int)
        for _, _, node, _, _, _, *values in csv_rows(self.csv / "sim.csv")[1]:
            count[node] += 1
            assert list(map(int, values)) == _values(node, count[node], self.nr_metrics), \
                f"row {count[node]} of {node} in CSV"
        assert len(count) == self.nr_nodes
