// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * probe_cost FILE: loads each event probe in turn, and prints its time per event by the kernel's
 * own statistics, while it reads FILE past the cache and another program switches contexts.
 */
#include <bpf/bpf.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include <blockio.skel.h>
#include <noise.skel.h>
#include <runqlat.skel.h>
#include <sched.skel.h>

#include "collector/bpf/probe.h"
#include "lib/clock.h"

#define RUN_NS	   (2 * NSEC_PER_SEC)
#define BLOCK	   4096
#define MIN_EVENTS 1000

struct cost {
	u64 ns;
	u64 nr_events;
};

static void add_cost(struct cost *cost, int link_fd)
{
	struct bpf_link_info link = { 0 };
	struct bpf_prog_info program = { 0 };
	u32 link_size = sizeof(link), program_size = sizeof(program);
	int fd = bpf_obj_get_info_by_fd(link_fd, &link, &link_size) ?
			 -1 :
			 bpf_prog_get_fd_by_id(link.prog_id);

	if (fd < 0 || bpf_obj_get_info_by_fd(fd, &program, &program_size))
		err(1, "the statistics of a program");
	cost->ns += program.run_time_ns;
	cost->nr_events += program.run_cnt;
	close(fd);
}

static void read_for_a_while(int fd)
{
	static char block[BLOCK] __attribute__((aligned(BLOCK)));

	for (u64 end = clock_mono() + RUN_NS; clock_mono() < end;)
		if (pread(fd, block, sizeof(block), 0) < 0)
			err(1, "read");
}

static void report(const char *name, const char *suffix, struct cost cost)
{
	if (cost.nr_events < MIN_EVENTS)
		warnx("%s: too few events to time (%llu)", name, cost.nr_events);
	else
		printf("probe_%s%s\t%llu\tns/event\n", name, suffix, cost.ns / cost.nr_events);
}

static int attach_empty_program(const char *tracepoint)
{
	static const struct bpf_insn code[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
						{ .code = BPF_JMP | BPF_EXIT } };
	int program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "kmetric_empty", "Dual MIT/GPL",
				    code, ARRAY_SIZE(code), NULL);
	int link = program < 0 ? -1 : bpf_raw_tracepoint_open(tracepoint, program);

	if (link < 0)
		err(1, "an empty program");
	close(program);
	return link;
}

/* The statistics read the clock twice. An empty program, in the same run, shows what that adds. */
static void time_probe(const char *name, const void *(*bytes)(size_t *size), const char *tracepoint,
		       int file_fd)
{
	struct cost cost = { 0 }, empty = { 0 };
	struct probe probe = { .name = name };
	struct error error;
	size_t size;
	const void *elf = bytes(&size);
	int empty_link;

	if (probe_load(&probe, elf, size, &error))
		errx(1, "%s: %s", name, error.text);
	empty_link = attach_empty_program(tracepoint);
	read_for_a_while(file_fd);
	for (u32 i = 0; i < probe.nr_programs; i++)
		if (probe.programs[i].link)
			add_cost(&cost, bpf_link__fd(probe.programs[i].link));
	add_cost(&empty, empty_link);
	close(empty_link);
	probe_unload(&probe, false);
	report(name, "_with_timing", cost);
	if (empty.nr_events)
		cost.ns -= MIN(cost.ns, empty.ns / empty.nr_events * cost.nr_events);
	report(name, "", cost);
}

int main(int argc, char **argv)
{
	int fd = argc == 2 ? open(argv[1], O_RDONLY | O_DIRECT | O_CLOEXEC) : -1;

	if (fd < 0)
		err(2, "usage: probe_cost FILE");
	/* They stay on for as long as this process has the descriptor. */
	if (bpf_enable_stats(BPF_STATS_RUN_TIME) < 0)
		err(1, "cannot turn on the statistics of BPF");
	time_probe("sched", sched_bpf__elf_bytes, "sched_switch", fd);
	time_probe("runqlat", runqlat_bpf__elf_bytes, "sched_switch", fd);
	time_probe("blockio", blockio_bpf__elf_bytes, "block_rq_complete", fd);
	time_probe("noise", noise_bpf__elf_bytes, "sched_switch", fd);
	return 0;
}
