// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <malloc.h>
#include <signal.h>
#include <stdio.h>

#include "aggregator/producer.h"
#include "aggregator/prometheus.h"
#include "aggregator/set.h"
#include "aggregator/sink.h"
#include "lib/exporter.h"
#include "lib/listener.h"
#include "lib/log.h"
#include "lib/notify.h"
#include "lib/resolver.h"
#include "lib/xalloc.h"

#define UPKEEP_NS	 (2 * NSEC_PER_SEC)
#define UPKEEPS_TO_TRIM	 5
#define UPKEEPS_TO_PRUNE 300
#define LAST_PULL_NS	 (3 * NSEC_PER_SEC)

/*
 * A wake-up costs several times what a sample does. So after a turn that brought only a few, the
 * loop naps, and the rest of that tick's samples gather in their sockets. But not in the middle of
 * a long pass: TLS and RDMA bring that a little each turn, however long we wait.
 */
#define NAP_BELOW_BYTES (64 << 10)
#define MAX_NAP_NS	(10 * NSEC_PER_MSEC)

struct daemon {
	struct aggregator aggregator;
	struct timer upkeep;
	u32 nr_upkeeps;
	struct event *signals[3];
	bool stopping;
};

static void on_upkeep(void *context)
{
	struct daemon *daemon = context;
	struct aggregator *aggregator = &daemon->aggregator;

	timer_set(&daemon->upkeep, UPKEEP_NS);
	aggregator->upkeep_ns = clock_mono();
	producers_upkeep(aggregator);
	sets_expire(aggregator, false);
	mirror_expire(&aggregator->mirror);
	aggregator->mirror_was_full = aggregator->mirror_is_full;
	aggregator->mirror_is_full = false;
	for (u32 slot = 0; slot < MAX_STORES; slot++)
		if (aggregator->sinks[slot])
			spool_trim(aggregator->sinks[slot]->spool);
	/* Catching up, and the status of thousands, leave free memory in the middle of the heap. */
	if (++daemon->nr_upkeeps % UPKEEPS_TO_TRIM == 0)
		malloc_trim(0);
	if (daemon->nr_upkeeps % UPKEEPS_TO_PRUNE == 0) {
		tracks_prune(aggregator);
		puller_trim(aggregator->puller);
	}
}

static void on_signal(evutil_socket_t number, short what, void *context)
{
	struct daemon *daemon = context;
	struct error logged;

	(void)what;
	if (number == SIGHUP)
		aggregator_reload(&daemon->aggregator, &logged);
	else
		daemon->stopping = true;
}

static int start_exporter(struct aggregator *aggregator, struct error *error)
{
	const struct settings *settings = &aggregator->settings;
	const struct exporter_config config = {
		.region = &aggregator->mirror.public.region,
		.private_region = &aggregator->mirror.private.region,
		.key = aggregator->conn_config.key,
		.rdma = settings->rdma,
	};
	int err = 0;

	aggregator->exporter = exporter_new(aggregator->base, &config);
	if (settings->listen)
		err = exporter_listen(aggregator->exporter, settings->listen, AGGREGATOR_PORT,
				      error);
	for (u32 i = 0; !err && i < settings->dial.count; i++)
		err = exporter_dial(aggregator->exporter, settings->dial.items[i], error);
	return err;
}

static int start_endpoints(struct aggregator *aggregator, struct error *error)
{
	const struct settings *settings = &aggregator->settings;
	struct instance *instance = &aggregator->instance;
	bool serves = settings->listen || settings->dial.count;
	int err = 0;

	if (!settings->region || !settings->control)
		err = instance_claim(instance, ROLE_AGGREGATOR, error);
	if (!err)
		err = mirror_open(&aggregator->mirror,
				  settings->region ? settings->region : instance->region,
				  settings->region_size, serves, error);
	if (!err && serves)
		err = start_exporter(aggregator, error);
	if (!err && settings->prometheus)
		err = prometheus_start(&aggregator->mirror.public.region, settings->prometheus,
				       settings->prometheus_token, &aggregator->prometheus, error);
	if (!err && settings->accept)
		err = listener_new(&aggregator->conn_config, settings->accept, ACCEPT_PORT,
				   producer_accept, aggregator, &aggregator->acceptor, error);
	if (!err)
		err = control_open(aggregator->base,
				   settings->control ? settings->control : instance->control,
				   aggregator_commands, aggregator, &aggregator->control, error);
	return err;
}

static void announce(const struct aggregator *aggregator)
{
	const struct settings *settings = &aggregator->settings;

	if (settings->listen)
		log_info("listening on %s", exporter_address(aggregator->exporter));
	if (aggregator->acceptor)
		log_info("accepting producers on %s", listener_address(aggregator->acceptor));
	if (!settings->nr_sinks && !aggregator->exporter && !aggregator->prometheus)
		log_warn("there is no --store or --listen, so only the latest samples are kept");
	log_info("collecting from %u producers every %s into %s", HASH_COUNT(aggregator->producers),
		 duration_text(settings->top_choice.interval_ns), aggregator->mirror.public.path);
}

static int daemon_start(struct daemon *daemon, struct error *error)
{
	static const int signals[ARRAY_SIZE(daemon->signals)] = { SIGTERM, SIGINT, SIGHUP };
	struct aggregator *aggregator = &daemon->aggregator;
	struct event_base *base = xcheck(event_base_new());
	int err;

	aggregator->base = base;
	aggregator->conn_config = (struct conn_config){
		base,
		aggregator->settings.key ? &aggregator->key : NULL,
		ROLE_PULLER,
	};
	aggregator->resolver = resolver_new(base);
	resolver_expect_many(aggregator->resolver);
	aggregator->puller = puller_new(base);
	aggregator->started_ns = clock_mono();
	aggregator->instance.lock_fd = -1;
	aggregator->mirror.public.fd = -1;
	aggregator->mirror.private.fd = -1;
	sets_init(aggregator);
	timer_init(&daemon->upkeep, base, on_upkeep, daemon);
	timer_set(&daemon->upkeep, UPKEEP_NS);
	/* A store's pipe or file limit must be an error, not our end. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		daemon->signals[i] = xcheck(evsignal_new(base, signals[i], on_signal, daemon));
		event_add(daemon->signals[i], NULL);
	}

	err = start_endpoints(aggregator, error);
	if (!err)
		err = aggregator_apply(aggregator, error);
	if (!err)
		announce(aggregator);
	return err;
}

static bool should_nap(struct aggregator *aggregator)
{
	if (puller_expects_more(aggregator->puller) || !aggregator->bytes_this_turn ||
	    aggregator->bytes_this_turn >= NAP_BELOW_BYTES || HASH_COUNT(aggregator->producers) < 2)
		return false;
	return !aggregator->exporter || !exporter_is_encrypting(aggregator->exporter);
}

static void daemon_run(struct daemon *daemon)
{
	struct aggregator *aggregator = &daemon->aggregator;
	u64 notified = 0;

	while (!daemon->stopping) {
		u64 generation;

		aggregator->bytes_this_turn = 0;
		event_base_loop(aggregator->base, EVLOOP_ONCE);
		/* Public samples need no notice: the next level is served on its own timer. */
		generation = aggregator->mirror.public.layout.generation +
			     aggregator->mirror.private.layout.generation;
		if (aggregator->exporter &&
		    (generation != notified || aggregator->has_private_news))
			exporter_notify(aggregator->exporter);
		notified = generation;
		aggregator->has_private_news = false;
		if (should_nap(aggregator)) {
			struct timespec nap = timespec_of(
				MIN(aggregator->settings.top_choice.interval_ns / 16, MAX_NAP_NS));

			nanosleep(&nap, NULL);
		}
	}
}

/* So that an aggregator that ends with its job has the job's last samples. */
static void daemon_pull_once_more(struct aggregator *aggregator)
{
	struct timeval limit = timeval_of(LAST_PULL_NS);

	producers_poll(aggregator);
	event_base_loopexit(aggregator->base, &limit);
	while (!producers_have_answered(aggregator) && !event_base_got_exit(aggregator->base))
		event_base_loop(aggregator->base, EVLOOP_ONCE);
}

static void daemon_stop(struct daemon *daemon)
{
	struct aggregator *aggregator = &daemon->aggregator;

	prometheus_stop(aggregator->prometheus);
	control_close(aggregator->control);
	listener_free(aggregator->acceptor);
	exporter_free(aggregator->exporter);
	while (aggregator->producers)
		producer_free(aggregator->producers);
	while (!LIST_EMPTY(&aggregator->groups))
		group_free(LIST_FIRST(&aggregator->groups));
	sets_expire(aggregator, true);
	for (u32 slot = 0; slot < MAX_STORES; slot++)
		if (aggregator->sinks[slot])
			sink_close(aggregator->sinks[slot]);
	mirror_close(&aggregator->mirror);
	instance_release(&aggregator->instance);
	puller_free(aggregator->puller);
	resolver_free(aggregator->resolver);
	for (size_t i = 0; i < ARRAY_SIZE(daemon->signals); i++)
		event_free(daemon->signals[i]);
	event_base_free(aggregator->base);
}

int main(int argc, char **argv)
{
	static struct daemon daemon;
	struct aggregator *aggregator = &daemon.aggregator;
	struct settings *settings = &aggregator->settings;
	int status = options_start(&aggregator_program, argc, argv, settings, &settings->options);
	struct error error;
	int err;

	if (status != OPTIONS_RUN)
		return status;
	aggregator->argc = argc;
	aggregator->argv = argv;
	err = settings_complete(settings, &error);
	if (!err && settings->key)
		err = key_load(&aggregator->key, settings->key, &error);
	status = err ? EXIT_USAGE : EXIT_FAILURE;
	if (!err && settings->check) {
		puts("the configuration is good");
	} else if (!err) {
		err = daemon_start(&daemon, &error);
		if (!err) {
			notify_ready();
			daemon_run(&daemon);
			daemon_pull_once_more(aggregator);
		}
		daemon_stop(&daemon);
	}
	if (err)
		log_error("%s", error.text);
	settings_free(settings);
	return err ? status : EXIT_SUCCESS;
}
