# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The perf sampler where CPUs really go offline."""

from support import guest


def test_counting_goes_on_after_cpu_hotplug():
    guest.run(guest.shell(r"""
        printf '[sampler perf]\nevents = cpu-clock, context-switches\n' >/run/perf.conf
        kmetric-collector -c /run/perf.conf --samplers perf --interval 50ms &
        collector=$!
        clock() {
            kmetric ls -l --json perf 2>/dev/null |
                jq -e '.[0].rows[] | select(.instance == "cpu1") | .metrics.cpu_clock'
        }
        counts_on() {
            wait_for 'before=$(clock)'
            wait_for 'now=$(clock) && [ "$now" -gt $((before + 200000000)) ]'
        }
        online=/sys/devices/system/cpu/cpu1/online
        counts_on

        echo 0 >$online
        wait_for 'kmetric ls -l --json perf | jq -e ".[0].rows | length == 1" >/dev/null'
        echo 1 >$online
        last=$now
        counts_on
        [ "$before" -ge "$last" ] || fail "the total fell from $last to $before"

        # Off and on between two ticks, which the list of online CPUs never shows.
        kill -STOP $collector
        echo 0 >$online
        echo 1 >$online
        kill -CONT $collector
        counts_on
        counts_on
    """))
