// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/plugins/mpi/payload.h"

#include <pthread.h>

/* Short of memory, a send goes uncounted and the program goes on. */
#define HASH_NONFATAL_OOM	   1
#define uthash_nonfatal_oom(entry) free(entry)
#include <uthash.h>

struct persistent {
	uintptr_t request;
	u64 bytes;
	UT_hash_handle hh;
};

static pthread_mutex_t persistents_lock = PTHREAD_MUTEX_INITIALIZER;
static struct persistent *persistents;

u64 payload_size(u64 count, MPI_Datatype type)
{
	MPI_Count size = 0;

	if (count)
		PMPI_Type_size_x(type, &size);
	return count * size;
}

u64 payload_sum(const int *counts, int number)
{
	u64 sum = 0;

	for (int i = 0; i < number; i++)
		sum += counts[i];
	return sum;
}

u64 payload_mixed(const int *counts, const void *types, int number,
		  MPI_Datatype (*type_at)(const void *types, int index))
{
	u64 sum = 0;

	for (int i = 0; i < number; i++)
		sum += payload_size(counts[i], type_at(types, i));
	return sum;
}

static int ask(int (*question)(MPI_Comm, int *), MPI_Comm comm)
{
	int answer = 0;

	question(comm, &answer);
	return answer;
}

int payload_rank(MPI_Comm comm)
{
	return ask(PMPI_Comm_rank, comm);
}

int payload_ranks(MPI_Comm comm)
{
	return ask(PMPI_Comm_size, comm);
}

int payload_peers(MPI_Comm comm)
{
	return ask(ask(PMPI_Comm_test_inter, comm) ? PMPI_Comm_remote_size : PMPI_Comm_size, comm);
}

bool payload_is_root(int root, MPI_Comm comm)
{
	return root == MPI_ROOT || (root == payload_rank(comm) && !ask(PMPI_Comm_test_inter, comm));
}

static struct persistent *persistent_find(MPI_Request request)
{
	uintptr_t key = (uintptr_t)request;
	struct persistent *found;

	HASH_FIND(hh, persistents, &key, sizeof(key), found);
	return found;
}

void persistent_add(MPI_Request request, u64 bytes)
{
	struct persistent *entry = malloc(sizeof(*entry));

	if (!entry)
		return;
	*entry = (struct persistent){ .request = (uintptr_t)request, .bytes = bytes };
	pthread_mutex_lock(&persistents_lock);
	HASH_ADD(hh, persistents, request, sizeof(entry->request), entry);
	pthread_mutex_unlock(&persistents_lock);
}

void persistent_start(enum call call, MPI_Request request)
{
	const struct persistent *entry;

	pthread_mutex_lock(&persistents_lock);
	entry = persistent_find(request);
	if (entry)
		profile_message(call, entry->bytes);
	pthread_mutex_unlock(&persistents_lock);
}

void persistent_remove(MPI_Request request)
{
	struct persistent *entry;

	pthread_mutex_lock(&persistents_lock);
	entry = persistent_find(request);
	if (entry)
		HASH_DEL(persistents, entry);
	pthread_mutex_unlock(&persistents_lock);
	free(entry);
}
