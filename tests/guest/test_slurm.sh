#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# test_slurm.sh v1|v2: runs jobs under Slurm with that version of cgroups. It leaves in $VM_SHARE
# the database, slurm.db, and each job's own account of its CPU time, ID.times.
. tests/guest/lib.sh

version=$1 work=/run/slurm-test
export SLURM_CONF=$work/slurm.conf

# await CONDITION: each try starts a program, which is slow in an emulated guest.
await() {
	wait_for "$1 || { sleep 0.5; false; }"
}

mount_version_1() {
	local controllers

	umount /sys/fs/cgroup
	mount -t tmpfs tmpfs /sys/fs/cgroup
	for controllers in cpu,cpuacct memory freezer cpuset devices; do
		mkdir "/sys/fs/cgroup/$controllers"
		mount -t cgroup -o "$controllers" cgroup "/sys/fs/cgroup/$controllers"
	done
	ln -s cpu,cpuacct /sys/fs/cgroup/cpuacct
}

# As systemd would.
delegate_version_2() {
	mkdir -p /sys/fs/cgroup/{init.scope,system.slice/slurmd.service}
	echo +cpu +cpuset +memory +io +pids |
		tee /sys/fs/cgroup/{,system.slice/}cgroup.subtree_control >/dev/null
	echo 1 >/sys/fs/cgroup/init.scope/cgroup.procs
	echo $$ >/sys/fs/cgroup/system.slice/slurmd.service/cgroup.procs
}

start_slurm() {
	cat >"$SLURM_CONF" <<-END
		ClusterName=test
		SlurmctldHost=guest(127.0.0.1)
		AuthInfo=socket=$work/munge.socket
		StateSaveLocation=$work/state
		SlurmdSpoolDir=$work/spool
		SlurmctldPidFile=$work/slurmctld.pid
		SlurmdPidFile=$work/slurmd.pid
		SlurmctldLogFile=$work/slurmctld.log
		SlurmdLogFile=$work/slurmd.log
		ProctrackType=proctrack/cgroup
		TaskPlugin=task/cgroup
		JobAcctGatherType=jobacct_gather/cgroup
		SelectType=select/cons_tres
		SelectTypeParameters=CR_CPU_Memory
		SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
		SlurmdParameters=config_overrides
		MessageTimeout=100
		MailProg=/bin/true
		NodeName=guest NodeAddr=127.0.0.1 CPUs=2 RealMemory=600
		PartitionName=all Nodes=guest Default=YES
	END
	cat >"$work/cgroup.conf" <<-END
		CgroupPlugin=cgroup/$version
		IgnoreSystemd=yes
		ConstrainRAMSpace=yes
	END
	ip address add 192.0.2.1/32 dev lo # with loopback alone, Slurm resolves no address
	mkdir "$work"/{state,spool}
	mungekey --keyfile "$work/munge.key"
	munged --force --key-file "$work/munge.key" --socket "$work/munge.socket" \
		--pid-file "$work/munge.pid" --log-file "$work/munge.log" --seed-file "$work/munge.seed"
	slurmctld
	slurmd
	await "[[ \$(sinfo -h -o %t) == idle ]]"
}

# submit UID MEMORY SCRIPT: the job ends by writing down the CPU time that it used.
submit() {
	printf '#!/bin/bash\n%s\ntimes >%s\n' "$3" "\$SLURM_JOB_ID.times" |
		setpriv --reuid "$1" --regid "$1" --clear-groups \
			sbatch --quiet --mem "$2" --chdir "$work/jobs"
}

# hold SIZE COMMAND: the text of a job that has so much memory while the command runs.
hold() {
	echo "dd if=/dev/zero bs=$1 count=1 status=none | { head -c1 >/dev/null; $2; }"
}

# stored SQL: until the query has a row.
stored() {
	local sql="$1 LIMIT 1"

	await "[[ \$(sqlite3 -readonly $work/slurm.db ${sql@Q} 2>/dev/null) ]]"
}

finish() {
	sqlite3 "$work/slurm.db" ".backup $work/copy.db"
	cp "$work/copy.db" "$VM_SHARE/slurm.db"
	cp -r "$work"/*.log "$work"/jobs/. "$VM_SHARE"
}

mkdir -p "$work"
mkdir -m 1777 "$work/jobs"
mkfifo -m 666 "$work"/gate{1,2}
trap finish EXIT
for uid in 2001 2002; do
	echo "user$uid:x:$uid:$uid::/tmp:/bin/sh" >>/etc/passwd
	echo "user$uid:x:$uid:" >>/etc/group
done
if [[ $version == v1 ]]; then mount_version_1; else delegate_version_2; fi

# The collector is there before the scheduler.
modprobe kmetric
kmetric-collector --interval 500ms --samplers job,meminfo,cpu,loadavg,vmstat,netdev,self \
	--listen 127.0.0.1:10411 &
kmetric-aggregator --producers 127.0.0.1:10411 --interval 500ms --store "sqlite:$work/slurm.db" &
aggregator=$!
stored 'SELECT 1 FROM meminfo WHERE job_id IS NULL'
start_slurm

busy="for ((i = 0; i < 20000; i++)); do :; done"
submit 2001 200M "$(hold 96M "$busy; read -r _ <$work/gate1; $busy")"
stored 'SELECT 1 FROM job WHERE instance = 1 AND job_id = 1 AND memory_anon > 96 << 20'
submit 2002 100M "$(hold 32M "read -r _ <$work/gate2")"
stored 'SELECT 1 FROM job WHERE instance = 2 AND job_id = 0 AND memory_anon > 32 << 20'
echo >"$work/gate1"
stored 'SELECT 1 FROM meminfo WHERE job_id = 2'
echo >"$work/gate2"
stored 'SELECT 1 FROM job WHERE instance = 2 AND end_time'

submit 2001 48M "exec dd if=/dev/zero of=/dev/null bs=200M count=1"
stored 'SELECT 1 FROM job WHERE instance = 3 AND end_time'
await 'scontrol show job 3 | grep -q JobState=OUT_OF_MEMORY'

# No tick falls within the last job.
kmetric ctl --control collector sampler interval job 24h
submit 2002 100M "$(hold 16M :)"
await 'scontrol show job 4 | grep -q JobState=COMPLETED'
kmetric ctl --control collector sampler interval job 500ms
stored 'SELECT 1 FROM job WHERE instance = 4 AND end_time'

kill "$aggregator"
wait "$aggregator"
