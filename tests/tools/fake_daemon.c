// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * fake_daemon REGION SOCKET NODES
 *
 * Holds a fixed region and answers "status", for testing the command line. With 0 NODES the region
 * has awkward names and values; otherwise it is a mirror of that many nodes. It ends when its
 * input does.
 */
#include <err.h>
#include <event2/event.h>
#include <math.h>
#include <unistd.h>

#include "../support/writer.h"
#include "lib/control.h"
#include "lib/paths.h"
#include "lib/xalloc.h"

#define NR_METRICS 194
#define AWKWARD	   "a\"b\\\n\033[2J\xff,é"

static struct kmetric_metric_desc numbered[NR_METRICS];
static u32 nr_nodes;

static struct ring add(struct region_file *file, struct kmetric_ring_desc desc,
		       const struct kmetric_metric_desc *metrics)
{
	struct ring ring;

	if (layout_add(&file->layout, &desc, metrics, &ring))
		errx(1, "cannot add set %s", desc.name);
	return ring;
}

static void write_awkward(struct region_file *file, struct region_file *private)
{
	static const struct kmetric_metric_desc metrics[] = {
		METRIC_GAUGE("huge", "B"),
		METRIC("negative", "", KMETRIC_S64, KMETRIC_GAUGE),
		METRIC("real", "", KMETRIC_F64, KMETRIC_GAUGE),
		METRIC("nan", "", KMETRIC_F64, KMETRIC_GAUGE),
		METRIC_GAUGE("missing", ""),
		METRIC(AWKWARD, "\033", KMETRIC_TEXT, KMETRIC_GAUGE),
	};
	struct ring ring = add(file, writer_desc("n1", AWKWARD, ARRAY_SIZE(metrics), 1), metrics);
	struct kmetric_sample *sample = ring_begin(&ring);
	char *row = writer_fill(&ring, sample, 0, AWKWARD, ~0ULL);
	u64 *numbers = row_numbers(&ring.shape, row);

	numbers[1] = 1ULL << 63;
	memcpy(&numbers[2], (double[]){ 0.1 + 0.2, NAN }, 2 * sizeof(double));
	row_mark_missing(&ring.shape, row, 4);
	strncpy(row_text(&ring.shape, row, 5), AWKWARD, KMETRIC_TEXT_SIZE);
	writer_commit(&ring, sample, 1, clock_wall());

	ring = add(file, writer_desc("n1", "stopped", 1, 0), numbered);
	writer_publish(&ring, 0x5eed5eed5eed5eed);
	layout_set_stale(&file->layout, ring.index, true);
	add(file, writer_desc("n1", "waiting", 1, 0), numbered);
	ring = add(private, writer_desc("n1", "secret", 1, 0), numbered);
	writer_publish(&ring, 42);
}

/* Node n counts n a second, but the seventh 90,000. */
static void write_mirror(struct region_file *file)
{
	region_file_mark_mirror(file);
	for (u32 n = 1; n <= nr_nodes; n++) {
		struct kmetric_ring_desc desc = writer_desc("", "load", NR_METRICS, 0);
		struct ring ring;

		snprintf(desc.node, sizeof(desc.node), "node%u", n);
		desc.nr_slots = 2;
		ring = add(file, desc, numbered);
		writer_publish(&ring, 1000000 - n);
		writer_publish(&ring, 1000000 - n + 2 * (n == 7 ? 90000 : n));
	}
}

/* Every thousandth producer is down. */
static int status(struct control_request *request, struct error *error)
{
	json_t *producers = json_array();

	(void)error;
	for (u32 n = 1; n <= nr_nodes; n++) {
		char *name = xasprintf("node%05u:10411", n);
		bool up = n % 1000;
		json_t *member = control_status_member(name, up ? "connected" : "down", up,
						       up ? NULL : "refused " AWKWARD);

		json_object_update_new(member, json_pack("{s:s, s:f, s:i, s:f}", "transport", "tcp",
							 "lag_s", n == 7 ? 2.5 : 0.01, "samples", 2,
							 "cost_s", 3e-7));
		json_array_append_new(producers, member);
		free(name);
	}
	request->result = json_pack("{s:s, s:s, s:s, s:b, s:o}", "program", "fake", "name", "svc",
				    "version", "1", "healthy", nr_nodes < 1000, "producers",
				    producers);
	return 0;
}

static int echo(struct control_request *request, struct error *error)
{
	(void)error;
	request->result = json_array();
	for (u32 i = 0; i < request->nr_args; i++)
		json_array_append_new(request->result, control_string(request->args[i]));
	return 0;
}

static void on_input(int fd, short what, void *base)
{
	(void)fd, (void)what;
	event_base_loopbreak(base);
}

int main(int argc, char **argv)
{
	static const struct control_command commands[] = {
		{ "status", NULL, "the state", 0, 0, status },
		{ "echo", "WORD...", "repeats", 1, 9, echo },
		{ 0 },
	};
	struct event_base *base = event_base_new();
	struct region_file file, private;
	char private_path[PATH_MAX];
	struct control *control;
	struct error error;

	if (argc != 4)
		errx(2, "usage: fake_daemon REGION SOCKET NODES");
	nr_nodes = strtoul(argv[3], NULL, 10);
	snprintf(private_path, sizeof(private_path), "%s" PATHS_PRIVATE_SUFFIX, argv[1]);
	if (region_file_create(&file, argv[1], 0644, (nr_nodes + 16ULL) << 12, nr_nodes + 4,
			       &error) ||
	    region_file_create(&private, private_path, 0600, 1 << 16, 4, &error) ||
	    control_open(base, argv[2], commands, NULL, &control, &error))
		errx(1, "%s", error.text);
	writer_name_metrics(numbered, NR_METRICS);
	if (nr_nodes)
		write_mirror(&file);
	else
		write_awkward(&file, &private);
	event_base_once(base, STDIN_FILENO, EV_READ, on_input, base, NULL);
	dprintf(STDOUT_FILENO, "ready\n");
	event_base_dispatch(base);
	control_close(control);
	event_base_free(base);
	region_file_destroy(&private);
	region_file_destroy(&file);
	return 0;
}
