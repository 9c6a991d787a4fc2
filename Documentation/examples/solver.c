// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Lets heat leak from a square plate, with one pinned thread per CPU and a barrier after each step,
 * so that the slowest thread sets the pace. With "feedback", a CPU that the node's metrics show to
 * be disturbed gets fewer rows.
 *
 *	cc -O2 -pthread solver.c -o solver $(pkg-config --cflags --libs kmetric) -lm
 *	./solver 4000 500 feedback
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <err.h>
#include <kmetric.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Idle time is counted in hundredths of a second, so a shorter look would say little. */
#define WINDOW_S 0.25

struct worker {
	pthread_t thread;
	char cpu[16];
	int first_row, end_row;
	double speed;	 /* the part of its CPU that it can expect */
	double cpu_time; /* at the start of the window */
};

/* A set's samples at the start of the window and now. */
struct watch {
	struct kmetric_snapshot *before, *now;
};

static struct worker workers[CPU_SETSIZE];
static int nr_workers, size, nr_steps;
static double *plates[2], window_start;
static pthread_barrier_t barrier;
static struct watch cpu_set, sched_set;

static double seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static int watch_open(struct watch *watch, struct kmetric *km, const char *name)
{
	struct kmetric_set *set;

	if (kmetric_get_set(km, name, &set))
		return -1;
	if (kmetric_snapshot_new(set, &watch->before) || kmetric_snapshot_new(set, &watch->now))
		errx(1, "out of memory");
	return 0;
}

static double watch_rate(const struct watch *watch, const char *cpu, const char *metric)
{
	double rate;

	if (!watch->now ||
	    kmetric_snapshot_rate(watch->now, watch->before, kmetric_snapshot_row(watch->now, cpu),
				  kmetric_snapshot_column(watch->now, metric), &rate))
		return NAN;
	return rate;
}

static void watch_advance(struct watch *watch)
{
	*watch = (struct watch){ .before = watch->now, .now = watch->before };
}

static double idle_part(const struct worker *worker)
{
	return watch_rate(&cpu_set, worker->cpu, "idle") / 100;
}

/* @waste is the part of the window that the least busy CPU spent waiting for the slowest. */
static void judge(struct worker *worker, double window, double waste)
{
	double switches = watch_rate(&sched_set, worker->cpu, "involuntary");
	double cpu_time, ours;
	clockid_t clock;

	pthread_getcpuclockid(worker->thread, &clock);
	cpu_time = seconds(clock);
	/* What the thread used and what nobody used: the rest went to others. */
	ours = (cpu_time - worker->cpu_time) / window + idle_part(worker);
	worker->cpu_time = cpu_time;
	if (isnan(ours))
		return;
	/* Others that seldom preempt anything only fill our waits. No sched set gives a NAN. */
	if (ours > 0.9 || switches < 10) {
		worker->speed = 1;
		return;
	}
	/* Shed as much as the others waited, but no more than it managed. With no waste, creep back. */
	worker->speed = fmin(fmax(worker->speed * (1.05 - waste), fmax(ours, 0.05)), 1);
}

static void share_rows(void)
{
	double total = 0, sum = 0;

	for (int i = 0; i < nr_workers; i++)
		total += workers[i].speed;
	for (int i = 0; i < nr_workers; i++) {
		workers[i].first_row = i ? workers[i - 1].end_row : 1;
		sum += workers[i].speed;
		workers[i].end_row = 1 + (int)lround((size - 2) * sum / total);
	}
}

/* Between two steps. While there is no new sample, it makes no system call. */
static void rebalance(void)
{
	const struct kmetric_snapshot_info *before;
	double now = seconds(CLOCK_MONOTONIC), waste = 0;

	if (!cpu_set.now || now - window_start < WINDOW_S || kmetric_snapshot_take(cpu_set.now))
		return;
	before = kmetric_snapshot_describe(cpu_set.before);
	if (before && before->tick_ns == kmetric_snapshot_describe(cpu_set.now)->tick_ns)
		return;
	if (sched_set.now)
		kmetric_snapshot_take(sched_set.now);
	for (int i = 0; i < nr_workers; i++)
		waste = fmax(waste, idle_part(&workers[i]));
	for (int i = 0; i < nr_workers; i++)
		judge(&workers[i], now - window_start, waste);
	share_rows();
	watch_advance(&cpu_set);
	watch_advance(&sched_set);
	window_start = now;
}

static void *solve(void *context)
{
	const struct worker *worker = context;

	for (int step = 0; step < nr_steps; step++) {
		const double *old = plates[step % 2];
		double *new = plates[1 - step % 2];

		pthread_barrier_wait(&barrier);
		for (long row = worker->first_row; row < worker->end_row; row++)
			for (long at = row * size + 1; at < (row + 1) * size - 1; at++)
				new[at] = (old[at - 1] + old[at + 1] + old[at - size] +
					   old[at + size]) /
					  4;
		if (pthread_barrier_wait(&barrier) && step + 1 < nr_steps)
			rebalance();
	}
	return NULL;
}

static void open_metrics(void)
{
	struct kmetric *km;

	if (kmetric_open(NULL, &km) || watch_open(&cpu_set, km, "cpu"))
		warnx("the shares stay even: %s", kmetric_last_error());
	else if (watch_open(&sched_set, km, "sched"))
		warnx("there is no sched set, so idle time alone decides");
}

static void heat_plate(void)
{
	for (int i = 0; i < 2; i++)
		if (!(plates[i] = calloc((size_t)size * size, sizeof(double))))
			errx(1, "out of memory");
	for (long row = 1; row < size - 1; row++)
		for (long column = 1; column < size - 1; column++)
			plates[0][row * size + column] = plates[1][row * size + column] =
				sin(M_PI * row / (size - 1)) * sin(M_PI * column / (size - 1));
}

static void start_workers(void)
{
	cpu_set_t allowed, one;
	pthread_attr_t pinned;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		err(1, "cannot list the CPUs");
	while (nr_workers < CPU_COUNT(&allowed))
		workers[nr_workers++].speed = 1;
	share_rows();
	pthread_barrier_init(&barrier, NULL, nr_workers);
	pthread_attr_init(&pinned);
	for (int cpu = 0, i = 0; i < nr_workers; cpu++) {
		if (!CPU_ISSET(cpu, &allowed))
			continue;
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		snprintf(workers[i].cpu, sizeof(workers[i].cpu), "cpu%d", cpu);
		if (pthread_attr_setaffinity_np(&pinned, sizeof(one), &one) ||
		    pthread_create(&workers[i].thread, &pinned, solve, &workers[i]))
			errx(1, "cannot start a thread on CPU %d", cpu);
		i++;
	}
	pthread_attr_destroy(&pinned);
}

int main(int argc, char **argv)
{
	double start, heat = 0;

	if (argc != 4 || (size = atoi(argv[1])) < 3 || (nr_steps = atoi(argv[2])) < 1 ||
	    (strcmp(argv[3], "feedback") && strcmp(argv[3], "even")))
		errx(2, "usage: solver SIZE STEPS feedback|even");
	if (!strcmp(argv[3], "feedback"))
		open_metrics();
	heat_plate();
	start = seconds(CLOCK_MONOTONIC);
	start_workers();
	for (int i = 0; i < nr_workers; i++)
		pthread_join(workers[i].thread, NULL);
	printf("seconds %.3f\n", seconds(CLOCK_MONOTONIC) - start);
	for (long at = 0; at < (long)size * size; at++)
		heat += plates[nr_steps % 2][at];
	printf("heat %.17g\n", heat);
	for (int i = 0; i < nr_workers; i++)
		printf("%s %d rows\n", workers[i].cpu, workers[i].end_row - workers[i].first_row);
	return 0;
}
