#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The service node of test_rdma.py. It takes up the stores in $VM_SHARE/stores, and leaves them
# there.
. tests/guest/lib.sh

node=192.0.2.1:10411
mkdir /run/stores
mount -t tmpfs -o size=64M stores /run/stores
cp -a "$VM_SHARE/stores/." /run/stores
db=/run/stores/all.db

# "auto" has to choose RDMA by itself.
kmetric-aggregator --producers $node --key "$VM_SHARE/key" --interval 100ms \
	--store sqlite:$db --store csv:/run/stores/csv &
aggregator=$!

status() {
	kmetric ctl status 2>/dev/null | jq -e "$1" >/dev/null
}

figure() {
	kmetric ctl status | jq "$1"
}

sql() {
	sqlite3 -cmd '.timeout 60000' $db "$1" 2>/dev/null
}

# Until the sets have come this far since the call, over RDMA, and are stored.
flows() {
	local set now

	wait_for "status '.healthy and .producers[0].transport == \"rdma\"'"
	now=$(kmetric ls -l --json --host $node --key "$VM_SHARE/key" --timeout 60s loadavg |
		jq '.[0].time // now')
	for set in meminfo kstat sched; do
		wait_for "[[ \$(sql 'SELECT 1 FROM $set WHERE time > $now LIMIT 1') ]]"
	done
}

flows
barrier flowing
barrier counting
wait_for "status '.producers[0].pulls >= $(($(figure '.producers[0].pulls') + 100))'"
barrier pulled-100-times
barrier counted

build/tests/rdma_guards $node "$VM_SHARE/key"
barrier guards-checked
barrier collector-restarted
flows

barrier reshaped
wait_for "[[ \$(sql \"SELECT 1 FROM netdev WHERE instance = 'dummy12' LIMIT 1\") ]]"

# A disk that fills, and is freed.
must_fail dd if=/dev/zero of=/run/stores/ballast bs=1M status=none 2>/dev/null
wait_for "status '.stores[1].state == \"failing\"'"
rm /run/stores/ballast
flows

barrier before-partition
wait_for "status '.producers[0].state == \"down\"'"
barrier partition-seen
flows

nr_gaps=$(sql "SELECT count(*) FROM gaps WHERE set_name = 'meminfo'")
barrier before-reload
wait_for "((\$(sql \"SELECT count(*) FROM gaps WHERE set_name = 'meminfo'\") > $nr_gaps))"
flows

kill "$aggregator"
wait "$aggregator"
barrier finished
cp -a /run/stores/. "$VM_SHARE/stores"
