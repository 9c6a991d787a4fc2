// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The ports of RDMA devices, whatever their link layer. */
#include <metrics/infiniband.h>
#include <stdio.h>

#include "collector/samplers.h"
#include "collector/scan.h"
#include "collector/vector.h"
#include "lib/parse.h"

#define IB_PATH	   "sys/class/infiniband/"
#define WORD_BYTES 4 /* the unit of the standard's data counters, on any link width */
#define NO_ALIAS   (-1)

struct reading {
	struct sampler_file *file;
	u32 metric;
	u32 scale;
	int alias; /* a standard metric that this driver has under a name of its own */
};

struct port {
	char label[2 * KMETRIC_TEXT_SIZE];
	char link_layer[KMETRIC_TEXT_SIZE];
	VECTOR(struct reading) readings;
};

struct infiniband {
	VECTOR(struct port) ports;
};

static bool port_has(const struct port *port, int metric)
{
	vector_each(reading, &port->readings)
		if ((int)reading->metric == metric || reading->alias == metric)
			return true;
	return false;
}

/* The first file for a metric wins. */
static struct reading *port_add(struct sampler *sampler, struct port *port, int metric,
				const char *path)
{
	struct reading *reading;

	if (metric < 0 || port_has(port, metric))
		return NULL;
	reading = vector_add(&port->readings);
	reading->file = sampler_file(sampler, SAMPLER_READ_WHOLE, "%s", path);
	reading->metric = metric;
	reading->scale = metric == IB_XMIT_DATA || metric == IB_RCV_DATA ? WORD_BYTES : 1;
	reading->alias = NO_ALIAS;
	return reading;
}

/* counters_ext has "port_xmit_data_64" and "port_unicast_rcv_packets". */
static int standard_metric(struct mset *set, const char *name)
{
	size_t length;

	if (strstr(name, "cast_"))
		scan_prefix(&name, "port_");
	length = strlen(name);
	if (length > 3 && !strcmp(name + length - 3, "_64"))
		length -= 3;
	return scan_add_metric(set, name, length,
			       (struct kmetric_metric_desc)METRIC_COUNTER("", ""));
}

static void port_add_standard(struct sampler *sampler, struct mset *set, struct port *port,
			      const char *path, const char *folder)
{
	for (char *const *file = sampler_list(sampler, "%s/%s", path, folder); *file; file++)
		port_add(sampler, port, standard_metric(set, path_leaf(*file)), *file);
}

static int driver_metric(struct mset *set, const char *name)
{
	struct kmetric_metric_desc metric = METRIC_COUNTER("", "");

	/* This one is a setting. */
	if (!strcmp(name, "lifespan"))
		return -EINVAL;
	if (strstr(name, "bytes") || strstr(name, "Octets"))
		metric.unit[0] = 'B';
	if (strstr(name, "active_") == name || strstr(name, "watermark"))
		metric.kind = KMETRIC_GAUGE;
	return scan_add_metric(set, name, strlen(name), metric);
}

static void port_add_driver(struct sampler *sampler, struct mset *set, struct port *port,
			    const char *path)
{
	static const struct {
		const char *name;
		int metric;
	} aliases[] = {
		{ "tx_bytes", IB_XMIT_DATA },	  { "rx_bytes", IB_RCV_DATA },
		{ "tx_pkts", IB_XMIT_PACKETS },	  { "rx_pkts", IB_RCV_PACKETS },
		{ "sent_pkts", IB_XMIT_PACKETS }, { "rcvd_pkts", IB_RCV_PACKETS },
	};

	for (char *const *file = sampler_list(sampler, "%s/hw_counters/*", path); *file; file++) {
		const char *name = path_leaf(*file);
		struct reading *reading = port_add(sampler, port, driver_metric(set, name), *file);

		for (size_t i = 0; reading && i < ARRAY_SIZE(aliases); i++)
			if (!strcmp(name, aliases[i].name) && !port_has(port, aliases[i].metric))
				reading->alias = aliases[i].metric;
	}
}

static int infiniband_wants_driver(struct sampler *sampler, bool *wanted)
{
	const char *text = sampler_option(sampler, "hw-counters");
	struct error error;

	*wanted = true;
	if (text && parse_bool(text, wanted, &error))
		return sampler_fail(sampler, -EINVAL, "hw-counters: %s", error.text);
	return 0;
}

static int infiniband_check(struct sampler *sampler)
{
	bool wanted;

	return infiniband_wants_driver(sampler, &wanted);
}

static int infiniband_start(struct sampler *sampler, struct mset *set)
{
	char *const *paths = sampler_find(sampler, IB_PATH "*/ports/*");
	struct infiniband *infiniband = sampler_state(sampler);
	bool wants_driver;

	if (!*paths)
		return sampler_fail(sampler, -ENOENT, "no port in /" IB_PATH);
	infiniband_wants_driver(sampler, &wants_driver);
	for (; *paths; paths++) {
		struct port *port = vector_add(&infiniband->ports);
		const char *device = *paths + strlen(IB_PATH);

		snprintf(port->label, sizeof(port->label), "%.*s/%s", (int)strcspn(device, "/"),
			 device, path_leaf(device));
		scan_copy_line(port->link_layer, sizeof(port->link_layer),
			       sampler_read_path(sampler, "%s/link_layer", *paths));
		/* A port that is still being made gets its folders a moment later. */
		sampler_find(sampler, "%s/{counters,hw_counters}", *paths);
		port_add_standard(sampler, set, port, *paths, "{rate,state,phys_state}");
		port_add_standard(sampler, set, port, *paths, "counters_ext/*");
		port_add_standard(sampler, set, port, *paths, "counters/*");
		if (wants_driver)
			port_add_driver(sampler, set, port, *paths);
	}
	return 0;
}

/* "100 Gb/sec (4X EDR)", "4: ACTIVE", a count, or "N/A (no PMA)". */
static void reading_put(struct sampler *sampler, struct mset *set, const struct port *port,
			const struct reading *reading)
{
	const char *text = sampler_read(reading->file);
	double rate;
	u64 value;

	if (!text)
		return;
	if (reading->metric == IB_RATE) {
		if (scan_f64(&text, &rate))
			mset_put_f64(set, IB_RATE, rate);
		return;
	}
	if (!scan_digits(&text, &value) || (scan_in_word(*text) && *text != ':'))
		return;
	/* The standard's counters stop at their maximum, until someone resets them. */
	if (value == ~0U && reading->metric <= IB_XMIT_WAIT)
		sampler_note(sampler, "%s of %s is stuck at its 32-bit maximum",
			     infiniband_metrics[reading->metric].name, port->label);
	mset_put(set, reading->metric, value * reading->scale);
	if (reading->alias != NO_ALIAS)
		mset_put(set, reading->alias, value);
}

static int infiniband_sample(struct sampler *sampler, struct mset *set)
{
	struct infiniband *infiniband = sampler_state(sampler);

	vector_each(port, &infiniband->ports) {
		mset_row(set, port->label, strlen(port->label));
		mset_put_text(set, IB_LINK_LAYER, port->link_layer, strlen(port->link_layer));
		vector_each(reading, &port->readings)
			reading_put(sampler, set, port, reading);
	}
	return 0;
}

static void infiniband_stop(struct sampler *sampler)
{
	struct infiniband *infiniband = sampler_state(sampler);

	vector_each(port, &infiniband->ports)
		free(port->readings.items);
	free(infiniband->ports.items);
}

const struct sampler_ops infiniband_sampler = {
	.name = "infiniband",
	.origin = "/" IB_PATH "*/ports/*",
	.state_size = sizeof(struct infiniband),
	.set = MSET_SPEC(infiniband_metrics, INFINIBAND_LABEL_SIZE),
	.options =
		(const struct sampler_option[]){
			{ "hw-counters",
			  "whether to read the driver's own counters too (default: yes)" },
			{ 0 },
		},
	.check = infiniband_check,
	.start = infiniband_start,
	.sample = infiniband_sample,
	.stop = infiniband_stop,
};
