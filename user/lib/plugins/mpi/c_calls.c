// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* MPI's C functions, each around its PMPI twin. */
#include "lib/plugins/mpi/payload.h"

#define EXPORT __attribute__((visibility("default")))

#define INT(value)		 (value)
#define TYPE(type)		 (type)
#define COMM(comm)		 (comm)
#define REQUEST(requests, index) ((requests)[index])
#define IN_PLACE(buf)		 ((buf) == MPI_IN_PLACE)

static MPI_Datatype type_at(const void *types, int index)
{
	return ((const MPI_Datatype *)types)[index];
}

#define CALL(Name, name, parameters, names, sent)                             \
	EXPORT int MPI_##Name parameters                                      \
	{                                                                     \
		const enum call call = CALL_##Name;                           \
		u64 entered_ns = profile_enter();                             \
		int result = PMPI_##Name names;                               \
                                                                              \
		if (profile_leave(call, entered_ns) && result == MPI_SUCCESS) \
			sent;                                                 \
		return result;                                                \
	}
#include "lib/plugins/mpi/calls.h"

static int started(int result)
{
	if (result == MPI_SUCCESS)
		profile_start();
	return result;
}

EXPORT int MPI_Init(int *argc, char ***argv)
{
	return started(PMPI_Init(argc, argv));
}

EXPORT int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
	return started(PMPI_Init_thread(argc, argv, required, provided));
}

EXPORT int MPI_Finalize(void)
{
	profile_stop();
	return PMPI_Finalize();
}

EXPORT int MPI_Request_free(MPI_Request *request)
{
	if (request)
		persistent_remove(*request);
	return PMPI_Request_free(request);
}
