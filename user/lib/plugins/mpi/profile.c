// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/plugins/mpi/profile.h"

#include <mpi.h>
#include <sched.h>
#include <stdio.h>

#include "lib/clock.h"
#include "lib/kmetric.h"

#define SMALL_BELOW   2048
#define LARGE_ABOVE   32768
#define DEFAULT_EVERY 10
#define CHECK_NS      (5 * NSEC_PER_SEC)

enum field {
	CALLS,
	TIME_NS,
	BYTES_SENT,
	SMALL,
	MEDIUM,
	LARGE,
	RANKS,
	START_NS,
	NR_FIELDS
};

static const struct kmetric_field fields[NR_FIELDS] = {
	[CALLS] = KMETRIC_FIELD_COUNTER("calls", ""),
	[TIME_NS] = KMETRIC_FIELD_COUNTER("time_ns", "ns"),
	[BYTES_SENT] = KMETRIC_FIELD_COUNTER("bytes", "B"),
	[SMALL] = KMETRIC_FIELD_COUNTER("small", ""),
	[MEDIUM] = KMETRIC_FIELD_COUNTER("medium", ""),
	[LARGE] = KMETRIC_FIELD_COUNTER("large", ""),
	[RANKS] = KMETRIC_FIELD_GAUGE("ranks", ""),
	[START_NS] = KMETRIC_FIELD_GAUGE("start_ns", "ns"),
};

static const char *const call_names[NR_CALLS] = {
#define CALL(Name, ...) #Name,
#include "lib/plugins/mpi/calls.h"
};

static struct {
	struct kmetric_publication *publication; /* NULL unless it is running */
	bool is_threaded;
	u64 started_ns;

	bool is_locked; /* for the rest, under MPI_THREAD_MULTIPLE */
	u32 nr_under_way;
	u64 busy_since_ns;
	u64 latest_ns; /* that any thread has seen */
	u64 next_check_ns;
	volatile uint64_t *run_ns;
	volatile uint64_t *mpi_ns;
	volatile uint64_t *places[NR_CALLS][LARGE + 1]; /* each from its first use on */
} profile;

/* It is held for a few stores, and costs less than making each of them atomic. */
static void lock(void)
{
	while (profile.is_threaded && __atomic_test_and_set(&profile.is_locked, __ATOMIC_ACQUIRE))
		sched_yield();
}

static void unlock(void)
{
	__atomic_clear(&profile.is_locked, __ATOMIC_RELEASE);
}

static __attribute__((noinline)) volatile uint64_t *place(const char *instance, enum field field)
{
	volatile uint64_t *value;

	kmetric_place_u64(profile.publication, instance, fields[field].name, &value);
	return value;
}

static volatile uint64_t **places_of(enum call call, enum field first, enum field last)
{
	volatile uint64_t **places = profile.places[call];

	if (!places[first])
		for (enum field field = first; field <= last; field++)
			places[field] = place(call_names[call], field);
	return places;
}

u64 profile_enter(void)
{
	u64 now;

	if (!profile.publication)
		return 0;
	now = clock_mono();
	lock();
	if (!profile.nr_under_way++)
		profile.busy_since_ns = profile.latest_ns = MAX(profile.latest_ns, now);
	unlock();
	return now;
}

bool profile_leave(enum call call, u64 entered_ns)
{
	volatile uint64_t **places;
	bool checks;
	u64 now;

	if (!entered_ns || !profile.publication)
		return false;
	now = clock_mono();
	lock();
	profile.latest_ns = MAX(profile.latest_ns, now);
	*profile.run_ns = profile.latest_ns - profile.started_ns;
	/* Calls overlap where threads make them, or callbacks. Such time counts once in the total. */
	*profile.mpi_ns += profile.latest_ns - profile.busy_since_ns;
	profile.busy_since_ns = profile.latest_ns;
	profile.nr_under_way--;
	places = places_of(call, CALLS, TIME_NS);
	*places[CALLS] += 1;
	*places[TIME_NS] += now - entered_ns;
	checks = now >= profile.next_check_ns;
	if (checks)
		profile.next_check_ns = now + CHECK_NS;
	unlock();
	if (checks)
		kmetric_keep_published(profile.publication);
	return true;
}

void profile_message(enum call call, u64 bytes)
{
	enum field class = bytes < SMALL_BELOW ? SMALL : bytes <= LARGE_ABOVE ? MEDIUM : LARGE;
	volatile uint64_t **places;

	lock();
	places = places_of(call, BYTES_SENT, LARGE);
	*places[BYTES_SENT] += bytes;
	*places[class] += 1;
	unlock();
}

static unsigned int chosen_every(int rank)
{
	const char *text = getenv("KMETRIC_MPI_EVERY");
	char *end;
	long every;

	if (!text)
		return DEFAULT_EVERY;
	every = strtol(text, &end, 10);
	if (!*end && every >= 1 && every <= INT_MAX)
		return every;
	if (!rank)
		fprintf(stderr,
			"kmetric-mpi: KMETRIC_MPI_EVERY is not a number of ticks; using %d\n",
			DEFAULT_EVERY);
	return DEFAULT_EVERY;
}

void profile_start(void)
{
	int rank, nr_ranks, level;
	char name[32];

	if (profile.publication)
		return;
	PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
	PMPI_Comm_size(MPI_COMM_WORLD, &nr_ranks);
	PMPI_Query_thread(&level);
	profile.is_threaded = level == MPI_THREAD_MULTIPLE;
	snprintf(name, sizeof(name), "mpi.%d", rank);
	/* One line for the job, not one for each of its ranks. */
	if (kmetric_publish_instances(name, fields, NR_FIELDS, NR_CALLS + 2, chosen_every(rank),
				      &profile.publication) &&
	    !rank)
		fprintf(stderr, "kmetric-mpi: %s\n", kmetric_last_error());
	*place("run", RANKS) = nr_ranks;
	*place("run", START_NS) = clock_wall();
	profile.run_ns = place("run", TIME_NS);
	profile.mpi_ns = place("mpi", TIME_NS);
	profile.started_ns = clock_mono();
}

void profile_stop(void)
{
	if (!profile.publication)
		return;
	*profile.run_ns = clock_mono() - profile.started_ns;
	kmetric_unpublish(profile.publication);
	memset(&profile, 0, sizeof(profile));
}
