# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Runs kmetric report on a database that stores.Feed has planted."""

import json
from xml.etree import ElementTree

from support.stores import Feed


class Reports:
    def __init__(self, lab):
        self.lab, self.db = lab, lab.path("planted.db")
        lab.env["TZ"] = "UTC"

    def feed(self):
        return Feed(f"sqlite:{self.db}")

    def accounting(self):
        return Feed(f"import:{self.db}")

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
