// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/noise/measure.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>

#include "lib/clock.h"
#include "lib/hostlist.h"
#include "lib/xalloc.h"

#define MAX_CPUS       8192
#define MAX_QUANTA     (1ULL << 29) /* of all CPUs together, at eight bytes each */
#define MIN_QUANTA     100
#define CALIBRATION_NS (100 * NSEC_PER_MSEC)

struct cpus {
	cpu_set_t set[MAX_CPUS / CPU_SETSIZE];
};

enum signal {
	WAIT,
	GO,
	GIVE_UP
};

struct crew {
	const struct measurement *measurement;
	sem_t ready;
	enum signal signal; /* atomic */
};

struct worker {
	struct crew *crew;
	struct trace *trace;
	pthread_t thread;
};

/* Each step needs the last one's result and no memory, so caches and sibling threads matter little. */
static __attribute__((noinline)) void work(u64 steps)
{
	for (u64 value = steps; steps; steps--) {
		value = value * value + 1;
		__asm__ volatile("" : "+r"(value));
	}
}

/* The steps in a quantum, at the best speed seen. It also lets the CPU's clock come up to speed. */
static u64 calibrate(u64 quantum_ns)
{
	const u64 steps = 50000;
	u64 best = UINT64_MAX, now = clock_mono();

	for (u64 end = now + CALIBRATION_NS, tries = 0; now < end || tries < 20; tries++) {
		u64 before = now;

		work(steps);
		now = clock_mono();
		best = MIN(best, MAX(now - before, 1));
	}
	return MAX(steps * quantum_ns / best, 1);
}

static s64 runqueue_wait(void)
{
	FILE *file = fopen("/proc/thread-self/schedstat", "re");
	char line[128], *second = NULL;

	if (!file)
		return -1;
	if (fgets(line, sizeof(line), file))
		second = strchr(line, ' ');
	fclose(file);
	return second ? strtoll(second, NULL, 10) : -1;
}

static void time_quanta(struct trace *trace, u32 capacity, u64 steps, u64 duration_ns)
{
	s64 waited = runqueue_wait();
	u64 now = clock_mono(), end = now + duration_ns;
	u32 count = 0;

	trace->start = now;
	do {
		u64 before = now;

		work(steps);
		now = clock_mono();
		trace->quanta[count++] = now - before;
	} while (now < end && count < capacity);
	trace->nr_quanta = count;
	trace->runqueue_wait = waited < 0 ? -1 : runqueue_wait() - waited;
}

static void *worker_main(void *context)
{
	struct worker *worker = context;
	const struct measurement *measurement = worker->crew->measurement;
	/* With room for a CPU that gets faster than it was when calibrated. */
	u32 capacity = measurement->duration_ns / measurement->quantum_ns * 5 / 4;
	struct trace *trace = worker->trace;
	enum signal signal;
	u64 steps;

	/* Touched now, so that no quantum pays for a page fault. */
	trace->quanta = memset(xrealloc(NULL, capacity, sizeof(u64)), 1, capacity * sizeof(u64));
	steps = calibrate(measurement->quantum_ns);
	sem_post(&worker->crew->ready);
	while ((signal = __atomic_load_n(&worker->crew->signal, __ATOMIC_ACQUIRE)) == WAIT)
		work(steps);
	if (signal == GO) {
		time_quanta(trace, capacity, steps, measurement->duration_ns);
		trace_analyse(trace, measurement->threshold_ns);
	}
	return NULL;
}

static int worker_start(struct worker *worker, struct error *error)
{
	struct cpus only = { 0 };
	pthread_attr_t attributes;
	int err;

	CPU_SET_S(worker->trace->cpu, sizeof(only), only.set);
	pthread_attr_init(&attributes);
	err = pthread_attr_setaffinity_np(&attributes, sizeof(only), only.set);
	if (!err)
		err = pthread_create(&worker->thread, &attributes, worker_main, worker);
	pthread_attr_destroy(&attributes);
	if (!err)
		return 0;
	return error_set(error, -err, "cannot run on CPU %u: %s", worker->trace->cpu,
			 err == EINVAL ? "it is absent, offline or outside this process's cpuset" :
					 strerror(err));
}

static int choose_cpus(const char *list, struct cpus *cpus, struct error *error)
{
	struct string_list numbers = { 0 };
	char *range;
	int err;

	if (!list)
		return sched_getaffinity(0, sizeof(*cpus), cpus->set) ?
			       error_errno(error, "cannot list the CPUs") :
			       0;
	range = xasprintf("[%s]", list);
	err = hostlist_expand(range, &numbers, error);
	for (u32 i = 0; !err && i < numbers.count; i++) {
		u64 cpu;

		err = parse_uint(numbers.items[i], 0, MAX_CPUS - 1, &cpu, error);
		if (!err)
			CPU_SET_S(cpu, sizeof(*cpus), cpus->set);
	}
	string_list_free(&numbers);
	free(range);
	if (err)
		return error_set(error, -EINVAL, "'%s' is not a list of CPUs, such as 0-3,8", list);
	return 0;
}

static int plan_traces(struct measurement *measurement, struct error *error)
{
	u64 quanta = measurement->duration_ns / measurement->quantum_ns;
	struct cpus cpus = { 0 };
	int err = choose_cpus(measurement->cpus, &cpus, error);
	u32 count = CPU_COUNT_S(sizeof(cpus), cpus.set);

	if (err)
		return err;
	if (quanta < MIN_QUANTA)
		return error_set(error, -EINVAL, "--duration must be at least %d quanta, or %s",
				 MIN_QUANTA, duration_text(MIN_QUANTA * measurement->quantum_ns));
	if (quanta * count > MAX_QUANTA)
		return error_set(error, -EINVAL,
				 "that is %llu quanta, and the limit is %llu: shorten --duration, "
				 "lengthen --quantum or name fewer --cpus",
				 quanta * count, MAX_QUANTA);
	measurement->traces = xzalloc(count * sizeof(struct trace));
	for (u32 cpu = 0; cpu < MAX_CPUS; cpu++)
		if (CPU_ISSET_S(cpu, sizeof(cpus), cpus.set))
			measurement->traces[measurement->nr_traces++].cpu = cpu;
	return 0;
}

int measurement_run(struct measurement *measurement, struct error *error)
{
	struct crew crew = { .measurement = measurement };
	int err = plan_traces(measurement, error);
	struct worker *workers;
	u32 started = 0;

	if (err)
		return err;
	workers = xzalloc(measurement->nr_traces * sizeof(*workers));
	sem_init(&crew.ready, 0, 0);
	while (!err && started < measurement->nr_traces) {
		workers[started].crew = &crew;
		workers[started].trace = &measurement->traces[started];
		err = worker_start(&workers[started], error);
		started += !err;
	}
	for (u32 ready = 0; ready < started;)
		ready += !sem_wait(&crew.ready);
	measurement->wall_ns = clock_wall();
	__atomic_store_n(&crew.signal, err ? GIVE_UP : GO, __ATOMIC_RELEASE);
	for (u32 i = 0; i < started; i++)
		pthread_join(workers[i].thread, NULL);
	sem_destroy(&crew.ready);
	free(workers);
	return err;
}

void measurement_destroy(struct measurement *measurement)
{
	for (u32 i = 0; i < measurement->nr_traces; i++)
		trace_destroy(&measurement->traces[i]);
	free(measurement->traces);
}
