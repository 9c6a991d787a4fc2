/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A job's MPI profile, from each process's last sample, summed by rank and by call. */
#ifndef KMETRIC_CLI_REPORT_MPI_RANKS_H
#define KMETRIC_CLI_REPORT_MPI_RANKS_H

#include <uthash.h>

#include "cli/report/report.h"

/* Well above what the profile has. Any program can publish under its names. */
#define MPI_MAX_CALLS 128

enum mpi_count {
	MPI_CALLS,
	MPI_TIME_NS,
	MPI_BYTES,
	MPI_SMALL,
	MPI_MEDIUM,
	MPI_LARGE,
	MPI_NR_COUNTS
};

struct mpi_call {
	char name[64];
	u32 index; /* into a rank's call_ns */
	u64 counts[MPI_NR_COUNTS];
};

struct mpi_rank {
	u32 number;
	int node; /* in the roster: that of its latest process */
	u64 run_ns;
	u64 mpi_ns;
	u64 counts[MPI_NR_COUNTS];
	u64 call_ns[MPI_MAX_CALLS];
	UT_hash_handle hh;
};

struct mpi_job {
	struct mpi_rank *ranks;		      /* a hash table, in the order of their numbers */
	struct mpi_call calls[MPI_MAX_CALLS]; /* the longest first */
	u32 nr_calls;
	u32 nr_processes;
	u32 nr_nodes;
	u64 world_size; /* the largest */
};

/* @job starts zeroed. A failure sticks to report->archive. */
void mpi_job_load(struct mpi_job *job, struct report *report, s64 job_id);
void mpi_job_free(struct mpi_job *job);

static inline u64 mpi_rank_compute_ns(const struct mpi_rank *rank)
{
	return rank->run_ns - MIN(rank->run_ns, rank->mpi_ns);
}

#endif
