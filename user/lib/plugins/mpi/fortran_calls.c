// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Open MPI's Fortran procedures, which call PMPI themselves and so pass the C functions by. Those
 * of mpif.h and "use mpi" are mpi_NAME_, and those of "use mpi_f08" mpi_NAME_f08_. Both take every
 * argument by address and every handle as an integer; in the second, ierror may be absent.
 */
#include "lib/plugins/mpi/payload.h"

_Static_assert(_Generic((MPI_Fint)0, int: 1, default: 0), "arrays of counts are read as int");

extern int mpi_fortran_in_place_;

#define INT(value)		 (*(const MPI_Fint *)(value))
#define TYPE(type)		 PMPI_Type_f2c(INT(type))
#define COMM(comm)		 PMPI_Comm_f2c(INT(comm))
#define REQUEST(requests, index) PMPI_Request_f2c(((const MPI_Fint *)(requests))[index])
#define IN_PLACE(buf)		 ((buf) == &mpi_fortran_in_place_)

static MPI_Datatype type_at(const void *types, int index)
{
	return PMPI_Type_f2c(((const MPI_Fint *)types)[index]);
}

/* Turns "a, b" into "void *a, void *b,". */
/* clang-format off */
#define P1(a, ...)  void *a, __VA_OPT__(P2(__VA_ARGS__))
#define P2(a, ...)  void *a, __VA_OPT__(P3(__VA_ARGS__))
#define P3(a, ...)  void *a, __VA_OPT__(P4(__VA_ARGS__))
#define P4(a, ...)  void *a, __VA_OPT__(P5(__VA_ARGS__))
#define P5(a, ...)  void *a, __VA_OPT__(P6(__VA_ARGS__))
#define P6(a, ...)  void *a, __VA_OPT__(P7(__VA_ARGS__))
#define P7(a, ...)  void *a, __VA_OPT__(P8(__VA_ARGS__))
#define P8(a, ...)  void *a, __VA_OPT__(P9(__VA_ARGS__))
#define P9(a, ...)  void *a, __VA_OPT__(P10(__VA_ARGS__))
#define P10(a, ...) void *a, __VA_OPT__(P11(__VA_ARGS__))
#define P11(a, ...) void *a, __VA_OPT__(P12(__VA_ARGS__))
#define P12(a)      void *a,
#define PARAMETERS(...) (__VA_OPT__(P1(__VA_ARGS__)) MPI_Fint *ierror)
#define ARGUMENTS(...)  (__VA_ARGS__ __VA_OPT__(,) &result)

#define PROCEDURE(symbol, names, before, after) \
	void p##symbol PARAMETERS names; \
	__attribute__((visibility("default"))) void symbol PARAMETERS names; \
	void symbol PARAMETERS names \
	{ \
		MPI_Fint result; \
		before; \
		p##symbol ARGUMENTS names; \
		after; \
		if (ierror) \
			*ierror = result; \
	}
#define PROCEDURES(name, names, before, after) \
	PROCEDURE(mpi_##name##_, names, before, after) \
	PROCEDURE(mpi_##name##_f08_, names, before, after)

#define CALL(Name, name, parameters, names, sent) \
	PROCEDURES(name, names, const enum call call = CALL_##Name; u64 entered_ns = profile_enter(), \
		   if (profile_leave(call, entered_ns) && result == MPI_SUCCESS) sent)
#include "lib/plugins/mpi/calls.h"

PROCEDURES(init, (), , if (result == MPI_SUCCESS) profile_start())
PROCEDURES(init_thread, (required, provided), , if (result == MPI_SUCCESS) profile_start())
PROCEDURES(finalize, (), profile_stop(), )
PROCEDURES(request_free, (request), persistent_remove(REQUEST(request, 0)), )
/* clang-format on */
