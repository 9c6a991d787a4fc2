# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# What the demos share: each command is shown as it is run.

daemons=()

say_command() {
	local word words=()

	for word; do
		[[ $word != *' '* ]] || word=\"$word\"
		words+=("$word")
	done
	printf '\n%s$ %s\n' "${prompt-}" "${words[*]}"
}

show() {
	say_command "$@"
	"$@"
}

start() {
	say_command "$@" '&'
	"$@" 2>&1 &
	daemons+=($!)
}

stop_daemons() {
	local i

	for ((i = ${#daemons[@]} - 1; i >= 0; i--)); do
		kill "${daemons[i]}" 2>/dev/null && wait "${daemons[i]}"
	done
	daemons=()
}

# await CONDITION: until the shell text succeeds, while the daemons live.
await() {
	local deadline=$((SECONDS + 180)) pid

	until eval "$1"; do
		for pid in "${daemons[@]}"; do
			kill -0 "$pid"
		done
		((SECONDS < deadline)) || { echo "gave up waiting for: $1" >&2; return 1; }
		sleep 0.2
	done
}

# await_samples DATABASE COUNT
await_samples() {
	await "[[ \$(sqlite3 -readonly $1 'SELECT count(*) >= $2 FROM kstat' 2>/dev/null) == 1 ]]"
}

# show_queries DATABASE
show_queries() {
	show sqlite3 -box "$1" \
		'SELECT time, node, MemFree, Active, CommitLimit FROM meminfo ORDER BY time DESC LIMIT 3'
	show sqlite3 -box "$1" \
		'SELECT time, node, round(ctxt) AS switches_per_s FROM kstat_rate ORDER BY time DESC LIMIT 3'
}
