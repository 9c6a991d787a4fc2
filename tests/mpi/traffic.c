// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Programs whose traffic test_mpi.py knows. The argument names one. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "lib/util.h"

#define WORLD	     MPI_COMM_WORLD
#define NR_THREADS   4
#define THREAD_CALLS 50000

static double out[16384], in[16384];
static int rank;

/* The analyser knows neither persistent requests nor MPI_Ialltoall(). */
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)

/* Around a ring of three ranks. */
static void point_to_point(void)
{
	static const int sizes[] = { 0, 2047, 2048, 32768, 32769 };
	int next = (rank + 1) % 3, previous = (rank + 2) % 3;
	MPI_Request requests[2];
	MPI_Datatype strided;

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		MPI_Irecv(in, sizeof(in), MPI_BYTE, previous, 0, WORLD, requests);
		MPI_Send(out, sizes[i], MPI_BYTE, next, 0, WORLD);
		MPI_Wait(requests, MPI_STATUS_IGNORE);
	}
	MPI_Send(out, 1000, MPI_BYTE, MPI_PROC_NULL, 0, WORLD);

	MPI_Type_vector(10, 2, 5, MPI_DOUBLE, &strided);
	MPI_Type_commit(&strided);
	MPI_Isend(out, 3, strided, next, 0, WORLD, requests);
	MPI_Type_free(&strided);
	MPI_Recv(in, 60, MPI_DOUBLE, previous, 0, WORLD, MPI_STATUS_IGNORE);
	MPI_Wait(requests, MPI_STATUS_IGNORE);
	MPI_Sendrecv(out, 5, MPI_INT, next, 0, in, 99, MPI_INT, previous, 0, WORLD,
		     MPI_STATUS_IGNORE);

	MPI_Send_init(out, 1000, MPI_INT, next, 0, WORLD, &requests[0]);
	MPI_Recv_init(in, 1000, MPI_INT, previous, 0, WORLD, &requests[1]);
	for (int i = 0; i < 4; i++) {
		MPI_Startall(2, requests);
		MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	}
	MPI_Request_free(&requests[0]);
	MPI_Request_free(&requests[1]);

	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	if (MPI_Ssend(out, 1, MPI_DATATYPE_NULL, next, 0, WORLD) == MPI_SUCCESS)
		abort();
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

/* What MPI ignores is given as null. */
static void collectives(void)
{
	const int counts[] = { 1, 2, 3 }, displs[] = { 0, 32, 64 }, ones[] = { 1, 1, 1 };
	const int mine[] = { counts[rank], counts[rank], counts[rank] };
	MPI_Datatype types[] = { MPI_CHAR, MPI_INT, MPI_DOUBLE };
	MPI_Datatype own_types[] = { types[rank], types[rank], types[rank] };
	MPI_Datatype none = MPI_DATATYPE_NULL;
	MPI_Request request;

	MPI_Barrier(WORLD);
	MPI_Bcast(out, 5000, MPI_DOUBLE, 1, WORLD);
	MPI_Reduce(out, in, 7, MPI_DOUBLE, MPI_SUM, 0, WORLD);
	for (int i = 0; i < 10; i++)
		MPI_Allreduce(MPI_IN_PLACE, in, 1, MPI_DOUBLE, MPI_SUM, WORLD);
	MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, WORLD);
	if (rank)
		MPI_Gather(out, 4, MPI_INT, NULL, -1, none, 0, WORLD);
	else
		MPI_Gather(MPI_IN_PLACE, -1, none, in, 4, MPI_INT, 0, WORLD);
	MPI_Scatterv(out, rank ? NULL : counts, displs, rank ? none : MPI_INT, in, counts[rank],
		     MPI_INT, 0, WORLD);
	MPI_Allgatherv(MPI_IN_PLACE, -1, none, in, counts, displs, MPI_DOUBLE, WORLD);
	MPI_Alltoallv(out, counts, displs, MPI_INT, in, mine, displs, MPI_INT, WORLD);
	MPI_Alltoallw(out, ones, displs, types, in, ones, displs, own_types, WORLD);
	MPI_Ialltoall(out, 100, MPI_DOUBLE, in, 100, MPI_DOUBLE, WORLD, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

/* Rank 0 scatters to the group of ranks 1 and 2. */
static void across_groups(void)
{
	MPI_Comm group, both;

	MPI_Comm_split(WORLD, !!rank, rank, &group);
	MPI_Intercomm_create(group, 0, WORLD, !rank, 0, &both);
	MPI_Scatter(out, 6, rank ? MPI_DATATYPE_NULL : MPI_INT, in, 6, MPI_INT, rank ? 0 : MPI_ROOT,
		    both);
}

static void *talk_to_self(void *tag)
{
	int sent = 0, received;

	for (int i = 0; i < THREAD_CALLS; i++)
		MPI_Sendrecv(&sent, 1, MPI_INT, 0, *(int *)tag, &received, 1, MPI_INT, 0,
			     *(int *)tag, MPI_COMM_SELF, MPI_STATUS_IGNORE);
	return NULL;
}

static void threads(void)
{
	pthread_t ids[NR_THREADS];
	int tags[NR_THREADS];

	for (int i = 0; i < NR_THREADS; i++) {
		tags[i] = i;
		pthread_create(&ids[i], NULL, talk_to_self, &tags[i]);
	}
	for (int i = 0; i < NR_THREADS; i++)
		pthread_join(ids[i], NULL);
}

int main(int argc, char **argv)
{
	const char *name = argc > 1 ? argv[1] : "";
	int level;

	if (!strcmp(name, "threads"))
		MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
	else
		MPI_Init(NULL, NULL);
	MPI_Comm_rank(WORLD, &rank);
	if (!strcmp(name, "threads")) {
		threads();
	} else if (!strcmp(name, "known")) {
		point_to_point();
		collectives();
		across_groups();
	} else {
		MPI_Barrier(WORLD);
		if (!strcmp(name, "uneven") && rank == 1)
			usleep(300000);
		MPI_Allreduce(out, in, 1, MPI_DOUBLE, MPI_SUM, WORLD);
		if (!strcmp(name, "crash"))
			raise(SIGKILL);
	}
	return MPI_Finalize();
}
