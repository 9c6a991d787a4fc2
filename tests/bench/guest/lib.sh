# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# For the guests' halves of benchmarks. They print lines of a name and a count, for guest_counts().
. tests/guest/lib.sh

# The sets of the module and of the default probes.
# shellcheck disable=SC2034
in_kernel=meminfo,vmstat,cpu,loadavg,netdev,kstat,sched,blockio,oom

# start_collector OPTION...: returns once the default probes run. Its pid is in $collector.
start_collector() {
	kmetric-collector "$@" 2>/run/collector.log &
	collector=$!
	wait_for 'sleep 1; has_probes' 600
}

has_probes() {
	[[ -d /proc/$collector ]] || fail "$(</run/collector.log)"
	[[ $(kmetric ls sched blockio oom 2>/dev/null | grep -c 'bpf.*live') == 3 ]]
}

# stop PID
stop() {
	kill "$1"
	wait "$1" || true
}

# task_totals PID: the nanoseconds and the context switches of all its threads so far.
task_totals() {
	awk '/ctxt_switches/ { switches += $2 } FILENAME ~ /schedstat$/ { ns += $1 }
		END { printf "%.0f %d\n", ns, switches }' "/proc/$1"/task/*/{schedstat,status}
}

# add_nics FIRST LAST
add_nics() {
	modprobe dummy
	seq -f 'link add nic%g type dummy' "$1" "$2" | ip -batch -
}
