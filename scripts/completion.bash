# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# Bash completion for kmetric, kmetric-collector and kmetric-aggregator. Commands and options come
# from the program's own --help, and sets and control commands from what is running.

# _kmetric_offer PREFIX: of the lines on stdin, those that start with PREFIX. Names of sets are
# other people's text, so they never pass through compgen -W, which would expand them.
_kmetric_offer() {
	local word

	while read -r word; do
		[[ $word != "$1"* ]] || COMPREPLY+=("$word")
	done
}

# _kmetric_paths -f|-d PREFIX
_kmetric_paths() {
	compopt -o filenames 2>/dev/null
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$1" -- "$2")
}

# A line for each option in the help on stdin: its name, and what its value is called.
_kmetric_options() {
	awk '/^Examples:/ { exit } match($0, /^  (-., |    )--[^ ]+( [^ ]+)?/) {
		$0 = substr($0, 1, RLENGTH)
		if (sub(/,$/, "", $1)) { print $1, $3; $0 = $2 " " $3 }
		if (sub(/\[no-\]/, "")) print "--no-" substr($1, 3)
		print $1, $2
	}'
}

# The commands of kmetric, or the kinds of report, in the help on stdin.
_kmetric_listed() {
	awk '/^Examples:/ { exit } /^  [a-z]/ { print $1 }'
}

# _kmetric_value NAME PREFIX: the values of an option, by what --help calls them.
_kmetric_value() {
	case $1 in
	*'|'*) _kmetric_offer "$2" <<<"${1//|/$'\n'}" ;;
	FILE | PATH) _kmetric_paths -f "$2" ;;
	DIR) _kmetric_paths -d "$2" ;;
	KIND:TARGET)
		if [[ $2 == *:* ]]; then
			_kmetric_paths -f "${2#*:}"
			[[ $COMP_WORDBREAKS == *:* ]] || COMPREPLY=("${COMPREPLY[@]/#/${2%%:*}:}")
		else
			compopt -o nospace 2>/dev/null
			_kmetric_offer "$2" < <(printf '%s:\n' sqlite csv flat mysql influx)
		fi
		;;
	esac
}

# The word that follows "$@" in the daemon's commands, on stdin.
_kmetric_control_words() {
	awk -v typed="$*" 'BEGIN { n = split(typed, word, " ") } {
		sub(/^ +/, ""); sub(/  .*/, "")
		for (i = 1; i <= n; i++) if ($i != word[i]) next
		if ($i ~ /^[a-z]+$/) print $i
	}' | sort -u
}

# Completes an argument of a command, from the variables of _kmetric.
_kmetric_argument() {
	case ${command[1]-} in
	ls | top)
		_kmetric_offer "$current" < <("${command[0]}" ls "${place[@]}" --json 2>/dev/null |
			sed -n 's/.*"set": "\([[:alnum:]_.-]*\)".*/\1/p' | sort -u)
		;;
	ctl)
		_kmetric_offer "$current" < <("${command[@]}" "${place[@]}" --timeout 1s help \
			2>/dev/null | _kmetric_control_words "${args[@]}")
		;;
	report) ((${#args[@]})) || _kmetric_offer "$current" < <(_kmetric_listed <<<"$help") ;;
	import | keygen | noise) _kmetric_paths -f "$current" ;;
	esac
}

_kmetric() {
	local words command current help option value args=() place=() i=1
	local -A takes

	# Not COMP_WORDS, which is also split at "=" and ":".
	read -r -a words <<<"${COMP_LINE:0:COMP_POINT}."
	current=${words[-1]%.}
	unset 'words[-1]'
	command=("${words[0]/#\~/$HOME}")
	COMPREPLY=()

	if [[ ${command[0]##*/} == kmetric ]]; then
		if [[ ${#words[@]} == 1 && $current != -* || ${words[*]:1} == help ]]; then
			_kmetric_offer "$current" < <("${command[@]}" --help | _kmetric_listed)
			return
		fi
		command+=("${words[@]:i++:1}")
	fi
	help=$("${command[@]}" --help 2>/dev/null) || return 0
	while read -r option value; do
		takes[$option]=$value
	done < <(_kmetric_options <<<"$help")

	for (( ; i < ${#words[@]}; i++)); do
		option=${words[i]}
		if [[ $option != -* ]]; then
			args+=("$option")
		elif [[ ${takes[$option]-} ]] && ((++i == ${#words[@]})); then
			_kmetric_value "${takes[$option]}" "$current"
			return
		elif [[ $option == --region || $option == --control ]]; then
			place=("$option" "${words[i]-}")
		elif [[ $option == --region=* || $option == --control=* ]]; then
			place=("$option")
		fi
	done

	if [[ $current == --*=* ]]; then
		_kmetric_value "${takes[${current%%=*}]-}" "${current#*=}"
	elif [[ $current == -* || ${#command[@]} == 1 ]]; then
		_kmetric_offer "${current:---}" < <(printf '%s\n' "${!takes[@]}" | grep '^--')
	else
		_kmetric_argument
	fi
}

complete -F _kmetric kmetric kmetric-collector kmetric-aggregator
