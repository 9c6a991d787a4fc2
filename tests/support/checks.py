# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Runs a file of checks from tests/guest/node in one guest, and makes a test of each check."""

import functools
import json
import re

from . import guest


def names(file):
    source = (guest.TOP / f"tests/guest/node/{file}.py").read_text()
    return re.findall(r"^def check_(\w+)", source, re.MULTILINE)


@functools.cache
def _boot(file, **options):
    return guest.run(["env", "PYTHONPATH=tests/guest", "/usr/bin/python3", "-BSm", "node", file],
                     check=False, timeout=900, **options)


def verify(file, check, **options):
    """A kernel warning fails every check of its guest."""
    result = _boot(file, **options)
    assert result.returncode == 0, str(result)
    reports = [json.loads(line) for line in result.stdout.splitlines() if line.startswith("{")]
    report = next(report for report in reports if report["name"] == f"check_{check}")
    print(f"{report['output']}({report['seconds']} s in the guest)")
    assert not report["error"], f"{report['error']}\n{result.stderr}"
