#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Usage: tests/emulated.sh EMULATOR BIN
# Another architecture's collector and aggregator must store this machine's MemTotal.
set -euo pipefail
emulator=$1 bin=$2

KMETRIC_RUNTIME_DIR=$(mktemp -d)
export KMETRIC_RUNTIME_DIR
log=$KMETRIC_RUNTIME_DIR/log db=$KMETRIC_RUNTIME_DIR/all.db
trap 'kill $(jobs -p) || true; wait; rm -r "$KMETRIC_RUNTIME_DIR"' EXIT

# await COMMAND...
await() {
	until "$@"; do
		((SECONDS < 120)) || { cat "$log"; echo "still false: $*"; exit 1; }
		sleep 0.2
	done
}

has_samples() {
	[[ $(sqlite3 -readonly "$db" "SELECT count(*) >= 5 FROM meminfo WHERE MemTotal = $total" \
		2>/dev/null) == 1 ]]
}

total=$(awk '$1 == "MemTotal:" { print $2 }' /proc/meminfo)
"$emulator" "$bin/kmetric-collector" --listen 127.0.0.1:0 --interval 100ms 2>>"$log" &
await grep -qs listening "$log"
address=$(grep -om1 '127\.0\.0\.1:[0-9]*' "$log")
"$emulator" "$bin/kmetric-aggregator" --store "sqlite:$db" --producers "$address" 2>>"$log" &
await has_samples
"$emulator" "$bin/kmetric" ls -l meminfo | grep -E "MemTotal +$total"
"$emulator" "$bin/kmetric-report" heatmap meminfo.MemFree --db "$db"
