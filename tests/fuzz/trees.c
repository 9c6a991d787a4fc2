// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "trees.h"

#define PORT		   "sys/class/infiniband/mlx5_0/ports/1/"
#define ZONE		   "sys/class/powercap/intel-rapl:0"
#define CHIP		   "sys/class/hwmon/hwmon0/"
#define NODE		   "sys/devices/system/node/node0/"
#define JOB_V2		   "sys/fs/cgroup/system.slice/slurmstepd.scope/job_7/"
#define JOB_V1(controller) "sys/fs/cgroup/" controller "/slurm/uid_1000/job_7/"
#define TEN		   " 1 2 3 4 5 6 7 8 9 10"
#define STAT		   "cpu " TEN "\ncpu0" TEN "\ncpu1 1 2 3 4\nintr 9 1\nctxt 5\nbtime 6\nprocs_running 1\n"
#define PRESSURE	   "some avg10=0.10 avg60=0.00 avg300=1.00 total=12\nfull avg10=0.00 total=3\n"
#define STATUS                                                        \
	"Name:\ta\nUid:\t1000\t1\t1\t1\nVmHWM:\t9 kB\nVmRSS:\t8 kB\n" \
	"voluntary_ctxt_switches:\t3\nnonvoluntary_ctxt_switches:\t4\n"
#define PID_STAT "9 (a) b) R" TEN TEN TEN TEN TEN "\n"

/* clang-format off */
const struct tree_case tree_cases[] = {
	{ &meminfo_sampler, .files = {
		{ "proc/meminfo", "MemTotal:  1000 kB\nActive(anon): 4 kB\nHugePages_Total: 0\n" } } },
	{ &vmstat_sampler, .files = { { "proc/vmstat", "nr_free_pages 100\npgfault 12\nnew 1\n" } } },
	{ &cpu_sampler, .files = { { "proc/stat", STAT } } },
	{ &kstat_sampler, .files = { { "proc/stat", STAT } } },
	{ &loadavg_sampler, .files = { { "proc/loadavg", "0.50 1.25 12.00 3/200 4242\n" } } },
	{ &netdev_sampler, .files = {
		{ "proc/net/dev", "Inter-| Receive\n face |bytes\n  lo:" TEN TEN "\neth0:1 2\n" } } },
	{ &diskstats_sampler, .files = {
		{ "proc/diskstats", " 8 0 sda" TEN " 11\n 7 0 loop0" TEN TEN "\n" } } },
	{ &nfs_sampler, .files = {
		{ "proc/net/rpc/nfs", "net 0 0\nrpc 1 2 3\nproc3 22" TEN TEN " 1 2\nproc4 3 1 2 3\n" } } },
	{ &nfsd_sampler, .files = {
		{ "proc/net/rpc/nfsd", "rc 1 2 3\nio 1 2\nth 8\nproc4 2 1 2\nproc4ops 10" TEN "\n" } } },
	{ &nfsmount_sampler, .files = {
		{ "proc/net/rpc/nfs", "" },
		{ "proc/self/mountstats",
		  "device s:/ mounted on /a\\040b with fstype nfs4 statvers=1.1\n\tbytes:" TEN
		  "\n\tper-op statistics\n\tREAD:" TEN "\n\tWRITE:" TEN "\n\tGETATTR:" TEN "\n" } } },
	{ &lnet_sampler, .files = { { "proc/sys/lnet/stats", TEN " 11\n" } } },
	{ &lustre_sampler, .files = {
		{ "proc/fs/lustre/llite/fs-ffff01/stats",
		  "snapshot_time 1.5 secs.nsecs\nwrite_bytes 3 samples [bytes] 1 9 12 99\n" },
		{ "proc/fs/lustre/llite/fs-ffff02/stats", "open 3 samples [usecs] 1 5 8 30\n" } } },
	{ &numa_sampler, .files = {
		{ NODE "meminfo", "Node 0 MemTotal: 9 kB\nNode 0 MemFree: 2 kB\n" },
		{ NODE "numastat", "numa_hit 5\nnuma_miss 1\n" } } },
	{ &pressure_sampler, .files = {
		{ "proc/pressure/cpu", PRESSURE }, { "proc/pressure/io", PRESSURE } } },
	{ &rapl_sampler, .files = {
		{ ZONE "/name", "package-0\n" }, { ZONE "/energy_uj", "900\n" },
		{ ZONE "/max_energy_range_uj", "1000\n" }, { ZONE ":0/name", "dram\n" },
		{ ZONE ":0/energy_uj", "5\n" } } },
	{ &pm_counters_sampler, .files = {
		{ "sys/cray/pm_counters/energy", "12 J 1700 us\n" },
		{ "sys/cray/pm_counters/cpu0_temp", "-4.5 C\n" } } },
	{ &gpcdr_sampler, .files = {
		{ "sys/devices/virtual/gni/gpcdr0/metricsets/links/metrics",
		  "timestamp 1 ms\nX+_traffic 5 B\nX+_linkstatus 3 lanes\n" } } },
	{ &slingshot_sampler, .files = {
		{ "sys/class/cxi/cxi0/device/telemetry/hni_sts_tx_ok_octets", "7@12.5\n" } } },
	{ &files_sampler, .key = "files", .value = "/site/*/*", .files = {
		{ "site/a/pairs", "\xef\xbb\xbf" "one: 1 kB\r\ntwo=-2.5e3\r\nthree,0x10\r\n" },
		{ "site/a/bare", "18446744073709551615\n" }, { "site/b/pairs", "one 2\n" } } },
	{ &infiniband_sampler, .key = "hw-counters", .value = "yes", .files = {
		{ PORT "link_layer", "InfiniBand\n" }, { PORT "counters/port_xmit_data", "5\n" },
		{ PORT "counters/symbol_error", "N/A (no PMA)\n" },
		{ PORT "counters_ext/port_rcv_data_64", "6\n" }, { PORT "hw_counters/tx_pkts", "7\n" },
		{ PORT "rate", "100 Gb/sec (4X EDR)\n" }, { PORT "state", "4: ACTIVE\n" } } },
	{ &interrupts_sampler, .files = {
		{ "proc/interrupts", "   CPU0  CPU2\n  0:  1  2  PCI x\n 24:  0  0  y\nLOC:  3  4  Local\n"
				     "ERR:  0\n" } } },
	{ &hwmon_sampler, .files = {
		{ CHIP "name", "coretemp\n" }, { CHIP "temp1_input", "-41000\n" },
		{ CHIP "temp1_label", "Core 0\n" }, { CHIP "temp2_input", "1\n" },
		{ CHIP "temp2_label", "Core 0\n" }, { CHIP "power1_average", "5\n" } } },
	{ &self_sampler, .files = {
		{ "proc/self/stat", PID_STAT }, { "proc/9/stat", PID_STAT },
		{ "proc/9/status", STATUS }, { "proc/9/task/9/status", STATUS },
		{ "proc/9/task/9/schedstat", "1 2 3\n" } } },
	{ &process_sampler, .key = "names", .value = "*", .files = {
		{ "proc/9/comm", "a\n" }, { "proc/9/stat", PID_STAT }, { "proc/9/status", STATUS },
		{ "proc/9/cgroup", "0::/system.slice/slurmstepd.scope/job_7/step_0\n"
				   "4:memory:/pbs_jobs.service/jobid/8.s\n" },
		{ "proc/9/io", "rchar: 1\nwchar: 2\nread_bytes: 3\nwrite_bytes: 4\n" },
		{ "proc/9/task/9/status", STATUS }, { "proc/9/task/9/schedstat", "1 2 3\n" } } },
	{ &job_sampler, .files = {
		{ JOB_V2 "cpu.stat", "usage_usec 9\nuser_usec 8\nsystem_usec 1\n" },
		{ JOB_V2 "memory.current", "4096\n" }, { JOB_V2 "memory.peak", "8192\n" },
		{ JOB_V2 "memory.max", "max\n" }, { JOB_V2 "memory.stat", "anon 5\n" },
		{ JOB_V2 "memory.events", "oom_kill 1\n" },
		{ JOB_V2 "io.stat", "8:0 rbytes=1 wbytes=2\n" },
		{ JOB_V2 "cgroup.events", "populated 1\n" }, { JOB_V2 "cgroup.procs", "9\n" },
		{ "proc/9/status", STATUS } } },
	{ &job_sampler, .files = {
		{ JOB_V1("cpuacct") "cpuacct.usage", "9000\n" },
		{ JOB_V1("cpuacct") "cpuacct.stat", "user 1\nsystem 2\n" },
		{ JOB_V1("cpuacct") "cgroup.procs", "9\n" },
		{ JOB_V1("memory") "memory.usage_in_bytes", "4096\n" },
		{ JOB_V1("memory") "memory.oom_control", "oom_kill 1\n" },
		{ JOB_V1("memory") "memory.stat", "total_rss 5\n" },
		{ JOB_V1("blkio") "blkio.throttle.io_service_bytes_recursive", "8:0 Read 1\n" } } },
	{ &job_sampler, .files = {
		{ "sys/fs/cgroup/system.slice/slurmstepd.scope/s0123456789ABC/cgroup.procs", "9\n" },
		{ "sys/fs/cgroup/system.slice/slurmstepd.scope/s0123456789ABC/cgroup.events",
		  "populated 1\n" },
		{ "proc/9/cmdline", "slurmstepd: [7.batch]" }, { "proc/9/status", STATUS } } },
};
/* clang-format on */

const u32 nr_tree_cases = ARRAY_SIZE(tree_cases);
