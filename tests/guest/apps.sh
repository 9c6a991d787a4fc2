#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# An ordinary user's set on a real node: the module, RDMA, the system's paths and a job's cgroup.
. tests/guest/lib.sh

stored() {
	sqlite3 -readonly site.db "SELECT uid, job_id, set_name FROM app WHERE value = 7"
}

# The checkout may be closed to other users.
mkdir -p /run/bin /run/lib/kmetric
cp "${KMETRIC_BUILD:-build}"/{bin/kmetric{,-collector,-aggregator},tests/publisher} /run/bin
cp "${KMETRIC_BUILD:-build}"/lib/kmetric/verbs.so /run/lib/kmetric
PATH=/run/bin:$PATH
cd /run

modprobe kmetric
kmetric keygen key
kmetric-collector --listen "$VM_ADDRESS" --key key --samplers meminfo,app 2>collector.log &
wait_for 'kmetric status >/dev/null 2>&1'
grep "using the module's region" collector.log
kmetric-aggregator --producers "$VM_ADDRESS" --key key --transport rdma --store sqlite:site.db \
	2>aggregator.log &
wait_for 'grep "connected over rdma" aggregator.log'

job=/sys/fs/cgroup/system.slice/slurmstepd.scope/job_42/step_0
mkdir -p "$job"
echo $$ >"$job/cgroup.procs"
as_user publisher <<<$'publish meminfo\nset count 7'
wait_for "stored | grep -Fx '65534|42|meminfo'"
[[ $(kmetric ls) == *app:meminfo* ]]
[[ $(as_user kmetric ls) != *app:* ]]
as_user kmetric ls -l meminfo | grep MemFree
