#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# For module-instructions, in a guest of two CPUs of which the second is isolated.
. tests/bench/guest/lib.sh

# Sets its counts of interrupts, and of calls of schedule(). To start a process would add to them.
look() {
	local name count other

	interrupts=0
	while read -r name _ count other; do
		[[ -z $other ]] || interrupts=$((interrupts + count))
	done </proc/interrupts
	while read -r name _ _ count _; do
		[[ $name != cpu1 ]] || schedules=$count
	done </proc/schedstat
}

pause() {
	read -rt "$1" <>/run/silent || true
}

# watch NAME
watch() {
	local job first_interrupts first_schedules

	taskset -c 1 /run/vm/busybox sh -c 'while :; do :; done' &
	job=$!
	pause 2
	look
	first_interrupts=$interrupts first_schedules=$schedules
	pause 4
	look
	stop $job
	echo "$1.interrupts" $((interrupts - first_interrupts))
	echo "$1.schedules" $((schedules - first_schedules))
}

[[ $(</sys/devices/system/cpu/nohz_full) == 1 ]] || fail "this kernel has no nohz_full"
echo 1 >/proc/sys/kernel/sched_schedstats
mkfifo /run/silent
watch no_monitor
kmetric-collector --interval 40ms --samplers default,-sched,-blockio,-oom 2>/dev/null &
collector=$!
wait_for 'kmetric ls meminfo &>/dev/null'
watch from_files
stop $collector
modprobe kmetric interval=40ms
start_collector --samplers default
watch with_module
echo 1 >/sys/module/kmetric/parameters/cpu
watch control
