# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Readers on /dev/kmetric, which they find by themselves, as an ordinary user."""

import json

from support import guest
from support.daemons import BUILD

SCRIPT = f"""
modprobe kmetric interval=100ms
cp {BUILD}/tests/watch {BUILD}/bin/kmetric Documentation/examples/read_region.py /var/tmp
wait_for 'as_user /var/tmp/kmetric ls meminfo 2>&1 | grep -q live'
as_user /var/tmp/kmetric ls -l --json meminfo
as_user /usr/bin/python3 /var/tmp/read_region.py | grep '"set": "meminfo"'
as_user /var/tmp/watch meminfo MemTotal 3
grep MemTotal /proc/meminfo
rmmod kmetric
"""


def test_readers_find_the_device_and_wait_for_its_ticks():
    listed, example, *watched, proc = guest.run(guest.shell(SCRIPT)).stdout.splitlines()
    total = int(proc.split()[1])
    meminfo, = json.loads(listed)
    assert meminfo["source"] == "module"
    for sample in (meminfo, json.loads(example)):
        assert sample["rows"][0]["metrics"]["MemTotal"] == total
    assert [line.split() for line in watched] == [[f"{total}.0", "kB"]] * 3
