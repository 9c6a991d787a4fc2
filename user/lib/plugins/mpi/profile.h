/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One rank's counters, which are the values of its published set. */
#ifndef KMETRIC_MPI_PROFILE_H
#define KMETRIC_MPI_PROFILE_H

#include "lib/util.h"

enum call {
#define CALL(Name, ...) CALL_##Name,
#include "lib/plugins/mpi/calls.h"
	NR_CALLS
};

/* Once MPI has been initialised, and before it is finalised. */
void profile_start(void);
void profile_stop(void);

/* Around a call. profile_leave() says whether the profile is running. */
u64 profile_enter(void);
bool profile_leave(enum call call, u64 entered_ns);
/* After a profile_leave() that said so. */
void profile_message(enum call call, u64 bytes);

#endif
