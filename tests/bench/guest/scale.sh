#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# scale.sh [NICS...]: for node-scale. The module's thread, as it is and with so many more NICs.
. tests/bench/guest/lib.sh

rounds=30

# per_round NAME
per_round() {
	local before after

	sleep 10
	read -r before _ < <(task_totals "$thread")
	sleep $rounds
	read -r after _ < <(task_totals "$thread")
	echo "$1" $(((after - before) / rounds))
}

modprobe kmetric history=10
thread=$(grep -lx kmetric /proc/[0-9]*/comm | cut -d/ -f3)
per_round nics_0
added=0
for count; do
	add_nics $((added + 1)) "$count"
	added=$count
	per_round "nics_$count"
done
