/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* All that the probes know of the kernel's types. libbpf finds the members by name (CO-RE). */
#ifndef KMETRIC_BPF_KERNEL_H
#define KMETRIC_BPF_KERNEL_H

#include <linux/types.h>
#include <stdbool.h>

#define TASK_RUNNING 0
#define PF_KTHREAD   0x00200000

#define REQ_OP_MASK  0xff
#define REQ_OP_READ  0
#define REQ_OP_WRITE 1

enum cgroup_subsys_id {
	memory_cgrp_id
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	int counter;
} atomic_t;

struct rq {
	unsigned int nr_running;
	__u64 nr_switches;
	atomic_t nr_iowait;
};

struct kernfs_node {
	const char *name;
	__u64 id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
	struct cgroup_root *root;
};

struct css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
};

struct task_struct {
	unsigned int flags;
	int on_cpu; /* its size varies */
	int pid;
	int tgid;
	struct css_set *cgroups;
};

struct request {
	unsigned int cmd_flags;
	unsigned int __data_len;
	__u64 start_time_ns;
};

struct hstate {
	unsigned int order;
	unsigned long nr_huge_pages;
	unsigned long free_huge_pages;
	unsigned long resv_huge_pages;
	unsigned long surplus_huge_pages;
};

#pragma clang attribute pop

#endif
