// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* getaddrinfo() blocks, for seconds when a server is down, so each lookup gets a thread. */
#include "lib/resolver.h"

#include <netdb.h>
#include <sys/queue.h>
#include <unistd.h>

#include "lib/hosts.h"
#include "lib/thread.h"
#include "lib/timer.h"
#include "lib/xalloc.h"

#define MAX_THREADS	     128
#define MAX_DOUBTFUL_THREADS 16

/* What a lookup's thread has. It answers on a socket, so it shares nothing with the loop. */
struct question {
	char host[NET_HOST_SIZE];
	u16 port;
	int fd;
};

struct answer {
	int count;
	union net_address addresses[RESOLVER_MAX_ADDRESSES];
	struct error error;
};

struct lookup {
	TAILQ_ENTRY(lookup) node;
	struct event_base *base;
	struct lane *lane;
	struct event *event; /* NULL while it waits for its turn */
	struct question question;
	lookup_fn *done;
	void *context;
};

/* Lookups that take turns at a number of threads. */
struct lane {
	TAILQ_HEAD(, lookup) waiting;
	u32 nr_running;
	u32 max_running;
};

struct resolver {
	struct event_base *base;
	struct lane lanes[2]; /* indexed by "doubtful" */
	struct hosts *hosts;
};

static void *lookup_thread(void *context)
{
	struct question *question = context;
	struct answer answer = { 0 };

	answer.count = net_resolve(question->host, question->port, false, answer.addresses,
				   RESOLVER_MAX_ADDRESSES, &answer.error);
	send(question->fd, &answer, sizeof(answer), MSG_NOSIGNAL);
	close(question->fd);
	free(question);
	return NULL;
}

static void lookup_on_answer(evutil_socket_t fd, short what, void *context)
{
	struct answer answer = { .count = -EAGAIN,
				 .error = { "cannot resolve the name: out of threads or files" } };
	struct lookup *lookup = context;
	void *done_context = lookup->context;
	lookup_fn *done = lookup->done;

	(void)what;
	if (fd >= 0)
		recv(fd, &answer, sizeof(answer), MSG_DONTWAIT);
	lookup_cancel(lookup);
	done(done_context, answer.addresses, answer.count, answer.error.text);
}

/* Takes @fd. On failure the other end just reads nothing. */
static void lookup_spawn(const struct lookup *lookup, int fd)
{
	struct question *question = xzalloc(sizeof(*question));
	pthread_t thread;

	*question = lookup->question;
	question->fd = fd;
	if (thread_start(&thread, lookup_thread, question)) {
		close(fd);
		free(question);
	} else {
		pthread_detach(thread);
	}
}

static void lookup_run(struct lookup *lookup)
{
	int fds[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds)) {
		lookup->event = xcheck(evtimer_new(lookup->base, lookup_on_answer, lookup));
		event_active(lookup->event, EV_TIMEOUT, 0);
		return;
	}
	lookup->event = xcheck(event_new(lookup->base, fds[0], EV_READ, lookup_on_answer, lookup));
	event_add(lookup->event, NULL);
	lookup_spawn(lookup, fds[1]);
}

static void lane_advance(struct lane *lane)
{
	struct lookup *lookup = TAILQ_FIRST(&lane->waiting);

	if (!lookup || lane->nr_running == lane->max_running)
		return;
	TAILQ_REMOVE(&lane->waiting, lookup, node);
	lane->nr_running++;
	lookup_run(lookup);
}

struct resolver *resolver_new(struct event_base *base)
{
	struct resolver *resolver = xzalloc(sizeof(*resolver));

	resolver->base = base;
	for (int doubtful = 0; doubtful < 2; doubtful++) {
		TAILQ_INIT(&resolver->lanes[doubtful].waiting);
		resolver->lanes[doubtful].max_running = doubtful ? MAX_DOUBTFUL_THREADS :
								   MAX_THREADS;
	}
	return resolver;
}

void resolver_expect_many(struct resolver *resolver)
{
	resolver->hosts = hosts_new(_PATH_HOSTS, _PATH_NSSWITCH_CONF);
}

void resolver_free(struct resolver *resolver)
{
	if (resolver)
		hosts_free(resolver->hosts);
	free(resolver);
}

int resolver_find_now(struct resolver *resolver, const char *host, u16 port,
		      union net_address addresses[RESOLVER_MAX_ADDRESSES])
{
	if (!resolver->hosts)
		return 0;
	return hosts_find(resolver->hosts, host, port, addresses, RESOLVER_MAX_ADDRESSES);
}

struct lookup *lookup_start(struct resolver *resolver, const char *host, u16 port, bool doubtful,
			    lookup_fn *done, void *context)
{
	struct lookup *lookup = xzalloc(sizeof(*lookup));

	*lookup = (struct lookup){
		.base = resolver->base,
		.question.port = port,
		.lane = &resolver->lanes[doubtful],
		.done = done,
		.context = context,
	};
	name_copy(lookup->question.host, sizeof(lookup->question.host), host);
	TAILQ_INSERT_TAIL(&lookup->lane->waiting, lookup, node);
	lane_advance(lookup->lane);
	return lookup;
}

void lookup_cancel(struct lookup *lookup)
{
	struct lane *lane = lookup->lane;

	if (lookup->event) {
		int fd = event_get_fd(lookup->event);

		event_free(lookup->event);
		if (fd >= 0)
			close(fd);
		lane->nr_running--;
		lane_advance(lane);
	} else {
		TAILQ_REMOVE(&lane->waiting, lookup, node);
	}
	free(lookup);
}
