/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* How much a call has sent. The arguments are those of one that succeeded. */
#ifndef KMETRIC_MPI_PAYLOAD_H
#define KMETRIC_MPI_PAYLOAD_H

#include <mpi.h>

#include "lib/plugins/mpi/profile.h"

u64 payload_size(u64 count, MPI_Datatype type);
u64 payload_sum(const int *counts, int number);
u64 payload_mixed(const int *counts, const void *types, int number,
		  MPI_Datatype (*type_at)(const void *types, int index));

int payload_rank(MPI_Comm comm);
int payload_ranks(MPI_Comm comm);
/* How many ranks a collective sends to: across an intercommunicator, the other group's. */
int payload_peers(MPI_Comm comm);
bool payload_is_root(int root, MPI_Comm comm);

/* A persistent send has its size from when it is made, and sends each time that it is started. */
void persistent_add(MPI_Request request, u64 bytes);
void persistent_start(enum call call, MPI_Request request);
void persistent_remove(MPI_Request request);

#endif
