# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The perf sampler where CPUs really go offline."""

from support import guest


def test_counting_goes_on_after_cpu_hotplug():
    guest.run(guest.shell(r"""
        printf '[sampler perf]\nevents = cpu-clock, context-switches\n' >/run/perf.conf
        kmetric-collector -c /run/perf.conf --samplers perf --interval 200ms &
        collector=$!
        clock() {
            local pattern='"cpu1"[^}]*"cpu_clock": *([0-9]+)'

            [[ $(kmetric ls -l --json perf 2>&1) =~ $pattern ]] && echo "${BASH_REMATCH[1]}"
        }
        counts_on() {
            wait_for 'before=$(clock)'
            wait_for 'now=$(clock) && [ "$now" -gt $((before + 200000000)) ]'
        }
        online=/sys/devices/system/cpu/cpu1/online
        counts_on

        echo 0 >$online
        wait_for 'rows=$(kmetric ls -l --json perf) && [[ $rows == *cpu0* && $rows != *cpu1* ]]'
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
