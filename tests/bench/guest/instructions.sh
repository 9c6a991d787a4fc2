#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# instructions.sh [LDMSD_COMMAND...]: for module-instructions. LDMS's configs are in $VM_SHARE.
. tests/bench/guest/lib.sh

rounds=900 loaded_rounds=8 rate=10000

# look [STATUS_FILE]: the busy time so far, and the context switches in that file.
look() {
	# shellcheck disable=SC2016 # for awk
	chrt -f 1 awk '/^now at/ { now = $3 } /idle_sleeptime/ { idle = $3 }
		/ctxt_switches/ { switches += $2 } END { printf "%.0f %d\n", now - idle, switches }' \
		/proc/timer_list "$@"
}

# It waits for a span, since until then a ring's pages are new.
at_rest() {
	local before after

	sleep 130
	read -r before _ < <(look)
	sleep $rounds
	read -r after _ < <(look)
	echo "$1" $(((after - before) / rounds))
}

# The load is fifty times the monitor, so the rounds are counted by its work: one of its two
# processes makes half of the switches.
under_load() {
	local before after load

	build/bench/switcher $rate &
	load=$!
	sleep 1
	read -ra before < <(look /proc/$load/status)
	sleep $loaded_rounds
	read -ra after < <(look /proc/$load/status)
	stop $load
	echo "$1_loaded" $(((after[0] - before[0]) * rate / 2 / (after[1] - before[1])))
}

# with_collector NAME SAMPLERS
with_collector() {
	start_collector --samplers "$2"
	at_rest "$1"
	under_load "$1"
	stop "$collector"
}

# A disk to sample. LDMS aborts without one.
modprobe null_blk
at_rest idle
modprobe kmetric
at_rest module
rmmod kmetric
under_load idle
for config in "$VM_SHARE"/*.conf; do
	[[ -e $config ]] || continue
	"$@" -c "$config" >/run/ldmsd.log 2>&1 &
	ldmsd=$!
	at_rest "$(basename "$config" .conf)"
	[[ ! -s /run/ldmsd.log ]] || fail "$(</run/ldmsd.log)"
	kill -KILL $ldmsd
	wait $ldmsd 2>/dev/null || true
done
modprobe kmetric
with_collector module_and_probes $in_kernel
with_collector default_node default
