# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The example solver on two CPUs, of which a busy process wants the second."""

from support import guest
from support.daemons import BUILD
from support.solver import rows_of

SIZE = 300
SCRIPT = f"""
# Takes more steps until a run lasts long enough, whatever the guest's speed.
solve() {{
    until {BUILD}/tests/solver {SIZE} $steps feedback >/run/out 2>/run/err &&
          grep -Eq '^seconds ([2-9]|[0-9][0-9])' /run/out; do
        steps=$(awk -v n=$steps '/^seconds/ {{ print int(n * 2.5 / ($2 + 0.02)) + 1 }}' /run/out)
    done
    echo "$steps|$(cat /run/err)|$(cat /run/out)|"
}}
steps=20
modprobe kmetric interval=100ms
taskset -c 1 sh -c 'while :; do :; done' &
solve
kmetric-collector --samplers cpu,sched 2>/run/log &
wait_for 'kmetric ls sched 2>&1 | grep -q live'
solve
"""


def test_work_leaves_the_disturbed_cpu_with_and_without_the_sched_set():
    fields = guest.run(guest.shell(SCRIPT), cpus=2).stdout.split("|")
    for steps, _, output in (fields[0:3], fields[3:6]):
        quiet, disturbed = rows_of(output, SIZE, int(steps))
        assert disturbed < 0.8 * quiet, fields
    assert "no sched set" in fields[1] and fields[4] == ""
