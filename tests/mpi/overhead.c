// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Times calls through the preloaded profile against the same calls to PMPI, in alternating rounds,
 * and prints the difference of the medians. With an argument it asks for MPI_THREAD_MULTIPLE.
 */
#include <mpi.h>
#include <stdio.h>

#include "lib/clock.h"

#define ROUNDS 301
#define CALLS  2000

static void allreduce(bool profiled)
{
	double in = 1, out;

	(profiled ? MPI_Allreduce : PMPI_Allreduce)(&in, &out, 1, MPI_DOUBLE, MPI_SUM,
						    MPI_COMM_SELF);
}

static void sendrecv(bool profiled)
{
	double in = 1, out;

	(profiled ? MPI_Sendrecv : PMPI_Sendrecv)(&in, 1, MPI_DOUBLE, 0, 0, &out, 1, MPI_DOUBLE, 0,
						  0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

static void test(bool profiled)
{
	MPI_Request request = MPI_REQUEST_NULL;
	int done;

	(profiled ? MPI_Test : PMPI_Test)(&request, &done, MPI_STATUS_IGNORE);
}

static int compare(const void *a, const void *b)
{
	return (*(const u64 *)a > *(const u64 *)b) - (*(const u64 *)a < *(const u64 *)b);
}

static void measure(const char *name, const char *suffix, void (*call)(bool profiled))
{
	u64 times[2][ROUNDS], middle = ROUNDS / 2;

	for (int round = 0; round < 2 * ROUNDS; round++) {
		u64 start = clock_mono();

		for (int i = 0; i < CALLS; i++)
			call(round % 2);
		times[round % 2][round / 2] = clock_mono() - start;
	}
	for (int i = 0; i < 2; i++)
		qsort(times[i], ROUNDS, sizeof(u64), compare);
	printf("mpi_%s_overhead%s\t%.1f\tns\n", name, suffix,
	       ((double)times[1][middle] - times[0][middle]) / CALLS);
}

int main(int argc, char **argv)
{
	const char *suffix = argc > 1 ? "_threaded" : "";
	int level;

	MPI_Init_thread(&argc, &argv, *suffix ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
	measure("test", suffix, test);
	measure("sendrecv", suffix, sendrecv);
	measure("allreduce", suffix, allreduce);
	return MPI_Finalize();
}
