# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""kmetric noise where time is exact: a nanosecond is an instruction, whatever the host's load."""

import json

import pytest

from support import guest
from support.daemons import BUILD

SCRIPT = f"""
kmetric noise --duration 100ms --save /run/before.json >/dev/null
kmetric-collector --samplers noise --interval 45ms 2>/run/log &
wait_for 'kmetric ls noise 2>&1 | grep -q live'
chrt --fifo 1 {BUILD}/tests/disturber 700us 17ms &
kmetric noise --duration 400ms --json --save /run/after.json
kmetric noise --json /run/before.json /run/after.json
kmetric noise /run/after.json
"""


def test_an_injected_disturbance_is_found_and_explained():
    run, comparison, text = guest.run(guest.shell(SCRIPT), icount=True).stdout.split("\n", 2)
    cpu, = json.loads(run)["cpus"]
    injected = json.loads(comparison)["only_in_second"][0]
    assert injected["period_ns"] == pytest.approx(17e6, rel=0.002), text
    # Two context switches and an interrupt come on top.
    assert 700e3 <= injected["length_ns"] <= 750e3
    assert injected["count"] in (22, 23, 24)
    assert cpu["p50_ns"] == pytest.approx(100e3, rel=0.01)
    assert cpu["slowdown"] == pytest.approx(0.7 / 17, rel=0.3)

    tick = min(cpu["periodic"], key=lambda train: train["period_ns"])
    assert tick["period_ns"] == pytest.approx(4e6, rel=0.002), text
    causes = cpu["causes"]
    assert causes["tasks"]["share"] == pytest.approx(0.7 / 17, rel=0.2)
    assert 250 <= causes["hardirq"]["per_second"] < 450
    assert sum(c["share"] for c in causes.values()) == pytest.approx(cpu["disturbed"], rel=0.1)
    assert "other processes" in text and "soft interrupts" in text
