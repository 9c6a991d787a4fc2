// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The job is read off the victim's cgroups at once: they may be gone by the next tick. */
#include <metrics/oom.h>

#include "probe.h"

#define MAX_DEPTH 16
#define NAME_SIZE 24

struct row {
	__u64 cgroup_id;
	OOM_METRICS(METRIC_MEMBER)
};

PROBE_KEYED(struct row, OOM_MAX_ROWS);

/* The kernel marks one victim at a time, under oom_lock. */
static __u32 nr_rows_taken;

struct climb {
	struct cgroup *cgroup;
	__u64 number_below; /* that the name of the cgroup below starts with */
	__u64 job;
};

static __always_inline __u64 leading_number(const char *text)
{
	__u64 number = 0;

	for (int i = 0; i < NAME_SIZE - 5 && text[i] >= '0' && text[i] <= '9'; i++)
		number = number * 10 + (text[i] - '0');
	return number;
}

/* Slurm has "job_42", PBS "jobid/42.server" or "jobs/42". The outermost is not a user's making. */
static long climb_one(__u32 depth, struct climb *climb)
{
	struct cgroup *cgroup = climb->cgroup;
	char name[NAME_SIZE] = {};
	__u64 job = 0;

	if (!cgroup)
		return 1;
	bpf_probe_read_kernel_str(name, sizeof(name), BPF_CORE_READ(cgroup, kn, name));
	if (!bpf_strncmp(name, 4, "job_"))
		job = leading_number(name + 4);
	else if (!bpf_strncmp(name, sizeof(name), "jobid") ||
		 !bpf_strncmp(name, sizeof(name), "jobs"))
		job = climb->number_below;
	if (job)
		climb->job = job;
	climb->number_below = leading_number(name);
	climb->cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	return 0;
}

/* In version 2, unless the memory controller has a hierarchy of version 1. */
static __always_inline struct cgroup *cgroup_of(struct task_struct *task)
{
	struct css_set *set = BPF_CORE_READ(task, cgroups);
	struct cgroup *unified = BPF_CORE_READ(set, dfl_cgrp), *memory;
	struct cgroup_subsys_state *state = NULL;

	if (!bpf_core_enum_value_exists(enum cgroup_subsys_id, memory_cgrp_id))
		return unified;
	bpf_probe_read_kernel(&state, sizeof(void *),
			      &set->subsys[0] +
				      bpf_core_enum_value(enum cgroup_subsys_id, memory_cgrp_id));
	memory = BPF_CORE_READ(state, cgroup);
	return memory && BPF_CORE_READ(memory, root) != BPF_CORE_READ(unified, root) ? memory :
										       unified;
}

static __always_inline struct row *find_row(__u64 cgroup_id)
{
	for (__u32 i = 0; i < OOM_MAX_ROWS; i++) {
		struct row *row = probe_row(i);

		if (row && row->cgroup_id == cgroup_id)
			return row;
	}
	return NULL;
}

SEC("tp_btf/mark_victim")
int BPF_PROG(kmetric_oom, struct task_struct *victim)
{
	struct cgroup *cgroup = cgroup_of(victim);
	struct climb climb = { .cgroup = cgroup, .job = KMETRIC_FOLD_MISSING };
	__u64 cgroup_id = BPF_CORE_READ(cgroup, kn, id), pid = victim->tgid;
	struct row *row = find_row(cgroup_id);

	if (row) {
		/* Each thread of a victim can be marked. */
		row->OOM_KILLS += row->OOM_VICTIM_PID != pid;
		row->OOM_VICTIM_PID = pid;
		return 0;
	}
	bpf_loop(MAX_DEPTH, climb_one, &climb, 0);
	row = probe_row(nr_rows_taken++ % OOM_MAX_ROWS);
	if (!row)
		return 0;
	/* Exchanges are barriers: no value shows under the wrong key. Pairs with fold_keyed(). */
	__sync_lock_test_and_set(&row->cgroup_id, 0);
	row->OOM_KILLS = 1;
	row->OOM_VICTIM_JOB = climb.job;
	row->OOM_VICTIM_PID = pid;
	__sync_lock_test_and_set(&row->cgroup_id, cgroup_id);
	return 0;
}
