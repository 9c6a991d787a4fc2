# SPDX-License-Identifier: GPL-2.0-only OR MIT
# From preprocessed kernel headers, defines HAVE_<item> for each VM counter. See compat.h.

BEGIN {
	RS = ";"
	family["zone_stat_item"] = "ZONE"
	family["numa_stat_item"] = "NUMA"
	family["node_stat_item"] = "NODE"
	family["vm_event_item"] = "EVENT"
}

match($0, /enum[ \t\n]+[a-z_]+[ \t\n]*\{[^}]*/) {
	split(substr($0, RSTART + 4, RLENGTH - 4), parts, "{")
	gsub(/[ \t\n]/, "", parts[1])
	if (!(parts[1] in family))
		next
	found[parts[1]] = 1
	n = split(parts[2], items, ",")
	for (i = 1; i <= n; i++)
		if (match(items[i], /[A-Z][A-Z0-9_]*/))
			printf "#define HAVE_%s ~, %s\n", substr(items[i], RSTART, RLENGTH), family[parts[1]]
}

END {
	if (!("zone_stat_item" in found && "node_stat_item" in found)) {
		print "the kernel's headers name no VM counters" >"/dev/stderr"
		exit 1
	}
	# Gone since Linux 5.8, but /proc/vmstat still prints it.
	print "#define HAVE_NR_UNSTABLE ~, ZERO"
}
