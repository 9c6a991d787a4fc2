#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Runs a command under a collector and an aggregator of its own, and leaves their samples in
# job.db. It needs no root:  sbatch private_job.sh mpirun ./solver
set -eu

# Every kmetric program, and libkmetric, now looks in this folder alone.
KMETRIC_RUNTIME_DIR=$(mktemp -d /dev/shm/kmetric-job.XXXXXX)
export KMETRIC_RUNTIME_DIR
daemons=

# The aggregator goes first, since it pulls once more as it stops.
stop() {
	for pid in $daemons; do
		if kill "$pid"; then wait "$pid" || :; fi
	done
	grep -hs -e error: -e warning: "$KMETRIC_RUNTIME_DIR"/*.log >&2 || :
	rm -r "$KMETRIC_RUNTIME_DIR"
}
trap stop EXIT
trap 'exit 1' INT TERM

# start WORDS DAEMON OPTION...: returns once the daemon has logged these words.
start() {
	words=$1 log=$KMETRIC_RUNTIME_DIR/$2.log
	shift
	"$@" 2>"$log" &
	daemons="$! $daemons"
	until grep -qs "$words" "$log"; do
		kill -0 $! || { cat "$log" >&2; exit 1; }
		sleep 0.1
	done
}

# Port 0 is any free port.
start 'listening on' kmetric-collector --listen 127.0.0.1:0 --interval 100ms
start 'connected over' kmetric-aggregator --store sqlite:job.db \
	--producers "$(sed -n 's/.*listening on //p' "$log")"

"$@"
