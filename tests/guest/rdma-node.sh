#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The compute node of test_rdma.py. It keeps step with rdma-service.sh through barriers.
. tests/guest/lib.sh

before=0

load_module() {
	modprobe kmetric interval=100ms history=1200 region_size=16M
}

start_collector() {
	kmetric-collector --name node1 --listen :10411 --key "$VM_SHARE/key" \
		--samplers meminfo,vmstat,cpu,loadavg,netdev,kstat,sched &
	collector=$!
}

stop_collector() {
	kill "-$1" "$collector"
	wait "$collector" || [[ $1 == KILL ]]
}

switches() {
	awk '/ctxt_switches/ { sum += $2 } END { print sum }' "/proc/$collector"/task/*/status
}

generation() {
	kmetric ls -l --json --region /dev/kmetric loadavg | jq '.[0].generation // 0'
}

let_pass() {
	wait_for "((\$(generation) >= $(($(generation) + $1))))"
}

# It may still be closing the connection of the service node's "kmetric ls".
has_settled() {
	before=$(switches)
	let_pass 5
	(($(switches) == before))
}

load_module
start_collector

barrier flowing
wait_for has_settled 30
barrier counting
barrier pulled-100-times
(($(switches) == before)) || fail "the collector switched $(($(switches) - before)) times"
barrier counted

# The module goes on sampling while there is no collector.
barrier guards-checked
kmetric ls --region /dev/kmetric meminfo >/dev/null || fail "the WRITE damaged the header"
stop_collector KILL
let_pass 15
start_collector
barrier collector-restarted

# A ring changes shape, unseen by the collector.
for i in $(seq 12); do
	ip link add "dummy$i" type dummy
done
barrier reshaped

barrier before-partition
# Not by taking the link down: after that, Soft-RoCE on 6.12 accepts no connection.
tc qdisc add dev eth0 root blackhole
barrier partition-seen
tc qdisc del dev eth0 root

barrier before-reload
stop_collector TERM
rmmod kmetric
load_module
start_collector
barrier finished
stop_collector TERM
