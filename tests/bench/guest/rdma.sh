#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# For module-instructions: what the collector does while its region is pulled over Soft-RoCE.
. tests/bench/guest/lib.sh

# The newest generation that has reached the aggregator.
pulled() {
	kmetric ls -l --json --region /run/mirror sched 2>/dev/null | jq '.[0].generation // 0'
}

has_arrived() {
	[[ $(pulled) -gt 0 ]]
}

kmetric keygen /run/key >/dev/null
modprobe kmetric
start_collector --samplers $in_kernel --listen "$VM_ADDRESS" --key /run/key
kmetric-aggregator --producers "$VM_ADDRESS" --transport rdma --key /run/key \
	--region /run/mirror 2>/run/aggregator.log &
wait_for 'sleep 1; has_arrived'
sleep 10
first=$(pulled)
read -r ns switches < <(task_totals "$collector")
sleep 100
read -r ns_after switches_after < <(task_totals "$collector")
echo rounds $(($(pulled) - first))
echo ns $((ns_after - ns))
echo switches $((switches_after - switches))
