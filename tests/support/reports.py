# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Runs kmetric report on a database that stores.Feed has planted."""

import json
import subprocess
from xml.etree import ElementTree

from support.stores import BUILD, Feed, nanoseconds


class Reports:
    def __init__(self, lab):
        self.lab, self.db = lab, lab.path("planted.db")
        lab.env["TZ"] = "UTC"

    def feed(self):
        return Feed(f"sqlite:{self.db}")

    def account(self, *jobs):
        """Each job is (id, start, end, nodes) and perhaps a dict of label, name, user and state."""
        with Feed(f"import:{self.db}") as feed:
            for job_id, start, end, nodes, *texts in jobs:
                for node in nodes:
                    feed.send(job={"job_id": job_id, "start_ns": nanoseconds(start or 0),
                                   "end_ns": nanoseconds(end or 0), "node": node,
                                   **(texts[0] if texts else {})})

    def simulate(self, *words):
        """See tests/tools/plant_cluster.c."""
        subprocess.run([BUILD / "tests/plant_cluster", *map(str, words), f"sqlite:{self.db}"],
                       check=True)

    def run(self, *words, **options):
        return self.lab.run("kmetric", "report", *words, **{"db": self.db, **options})

    def json(self, *words, **options):
        return json.loads(self.run(*words, json=True, **options).stdout)

    def error(self, *words, status=1, **options):
        result = self.run(*words, check=False, **options)
        assert result.returncode == status, result.stdout + result.stderr
        return result.stderr

    def plot(self, *words, **options):
        """The texts that the plot shows."""
        assert not self.run(*words, plot="plot.svg", **options).stderr
        tree = ElementTree.parse(self.lab.path("plot.svg"))
        return ["".join(element.itertext()).strip() for element in tree.iter()
                if element.tag.endswith("}text")]


def by(rows, key):
    return {row[key]: row for row in rows}


def pick(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]
