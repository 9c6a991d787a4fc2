// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/reader/guard.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

/* The handler walks these without a lock, so they are reused and never freed. */
struct guard {
	struct guard *next;
	char *base; /* NULL if unused */
	size_t size;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t installed = PTHREAD_ONCE_INIT;
static struct guard *guards;
static struct sigaction previous;

void *guard_blank(void *base, size_t size)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (base ? MAP_FIXED : 0);

	base = mmap(base, size, PROT_READ, flags, -1, 0);
	return base == MAP_FAILED ? NULL : base;
}

static void pass_on(int number, siginfo_t *info, void *context)
{
	if (previous.sa_handler == SIG_DFL ||
	    (previous.sa_handler == SIG_IGN && info->si_code > 0)) {
		signal(number, SIG_DFL);
		raise(number);
	} else if (previous.sa_handler == SIG_IGN) {
		return;
	} else if (previous.sa_flags & SA_SIGINFO) {
		previous.sa_sigaction(number, info, context);
	} else {
		previous.sa_handler(number);
	}
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	struct guard *guard = __atomic_load_n(&guards, __ATOMIC_ACQUIRE);

	for (; guard && info->si_code == BUS_ADRERR; guard = guard->next) {
		char *base = __atomic_load_n(&guard->base, __ATOMIC_ACQUIRE);
		size_t size = env_load(guard->size);

		if (base && (size_t)info->si_addr - (size_t)base < size && guard_blank(base, size))
			return;
	}
	pass_on(number, info, context);
}

static void install(void)
{
	struct sigaction action = {
		.sa_sigaction = on_bus_error,
		.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART,
	};

	sigaction(SIGBUS, &action, &previous);
}

struct guard *guard_add(void *base, size_t size)
{
	struct guard *guard;

	pthread_once(&installed, install);
	pthread_mutex_lock(&lock);
	for (guard = guards; guard && env_load(guard->base);)
		guard = guard->next;
	if (!guard && (guard = calloc(1, sizeof(*guard)))) {
		guard->next = guards;
		__atomic_store_n(&guards, guard, __ATOMIC_RELEASE);
	}
	if (guard) {
		env_store(guard->size, size);
		/* The size before the base that makes it count. Pairs with on_bus_error(). */
		__atomic_store_n(&guard->base, base, __ATOMIC_RELEASE);
	}
	pthread_mutex_unlock(&lock);
	return guard;
}

void guard_remove(struct guard *guard)
{
	env_store(guard->base, NULL);
}
