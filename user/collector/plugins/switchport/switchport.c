// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Asks every switch of a subnet for its ports' counters. It only ever reads them. */
#include <uapi/kmetric_sampler.h>

#include "collector/plugins/switchport/fabric.h"
#include "lib/clock.h"
#include "lib/parse.h"

/* Of the performance class's ClassPortInfo: two bits of CapabilityMask, and one of the second. */
#define HAS_WIDE_TRAFFIC (1U << 9 | 1U << 10)
#define HAS_XMIT_WAIT	 (1U << 12)
#define HAS_WIDE_ERRORS	 (1U << 1)

#define NR_TRIES 2
/* After this many ports in a row that do not answer, a switch's others are not asked. */
#define MAX_SILENT_PORTS 2
/* Discovery is far more traffic than a sample, so even a flapping link causes it no more often. */
#define MIN_SAMPLES_TO_REDISCOVER 3
#define SAMPLES_TO_SEEK_LOST	  6

/* Each counter is in PortCounters, where it stops at its maximum, and may have a 64-bit twin. */
static const struct counter {
	enum MAD_FIELDS narrow;
	u8 bits;
	enum MAD_FIELDS wide;
	u8 times;
} counters[] = {
	[SWITCHPORT_XMIT_DATA] = { IB_PC_XMT_BYTES_F, 32, IB_PC_EXT_XMT_BYTES_F, 4 },
	[SWITCHPORT_RCV_DATA] = { IB_PC_RCV_BYTES_F, 32, IB_PC_EXT_RCV_BYTES_F, 4 },
	[SWITCHPORT_XMIT_PACKETS] = { IB_PC_XMT_PKTS_F, 32, IB_PC_EXT_XMT_PKTS_F, 1 },
	[SWITCHPORT_RCV_PACKETS] = { IB_PC_RCV_PKTS_F, 32, IB_PC_EXT_RCV_PKTS_F, 1 },
	[SWITCHPORT_XMIT_WAIT] = { IB_PC_XMT_WAIT_F, 32, IB_PC_EXT_XMT_WAIT_F, 1 },
	[SWITCHPORT_XMIT_DISCARDS] = { IB_PC_XMT_DISCARDS_F, 16, IB_PC_EXT_XMT_DISCARDS_F, 1 },
	[SWITCHPORT_RCV_ERRORS] = { IB_PC_ERR_RCV_F, 16, IB_PC_EXT_ERR_RCV_F, 1 },
	[SWITCHPORT_SYMBOL_ERROR] = { IB_PC_ERR_SYM_F, 16, IB_PC_EXT_ERR_SYM_F, 1 },
	[SWITCHPORT_LINK_DOWNED] = { IB_PC_LINK_DOWNED_F, 8, IB_PC_EXT_LINK_DOWNED_F, 1 },
};

struct settings {
	char *device;
	u64 port;
	u64 timeout_ns;
	u64 rediscover_ns;
};

/* What went wrong in one sample. */
struct faults {
	u32 nr_silent;
	const char *first_silent;
	u32 nr_stuck;
	const char *first_stuck;
	u32 first_stuck_metric;
};

struct switchport {
	struct settings settings;
	struct ibmad_port *mad;
	struct fabric fabric;
	u64 discovered_ns;
	u32 nr_samples; /* since then */
	bool has_changed;
	struct faults faults;
};

static int settings_read(struct sampler *sampler, struct settings *settings)
{
	struct error error;

	settings->device = (char *)sampler_option(sampler, "device");
	if (parse_uint(sampler_option(sampler, "port") ?: "0", 0, 254, &settings->port, &error))
		return sampler_fail(sampler, -EINVAL, "port: %s", error.text);
	if (parse_duration(sampler_option(sampler, "rediscover") ?: "5m", &settings->rediscover_ns,
			   &error))
		return sampler_fail(sampler, -EINVAL, "rediscover: %s", error.text);
	if (parse_duration(sampler_option(sampler, "timeout") ?: "200ms", &settings->timeout_ns,
			   &error))
		return sampler_fail(sampler, -EINVAL, "timeout: %s", error.text);
	if (settings->timeout_ns < NSEC_PER_MSEC || settings->timeout_ns > 60 * NSEC_PER_SEC)
		return sampler_fail(sampler, -EINVAL, "timeout: it must be from 1ms to 1m");
	return 0;
}

static int switchport_check(struct sampler *sampler)
{
	struct settings settings;

	return settings_read(sampler, &settings);
}

static int discover(struct switchport *state)
{
	ibnd_config_t config = { .timeout_ms = state->settings.timeout_ns / NSEC_PER_MSEC,
				 .retries = NR_TRIES };

	state->discovered_ns = clock_mono();
	state->nr_samples = 0;
	state->has_changed = false;
	return fabric_discover(&state->fabric, state->settings.device, state->settings.port,
			       &config);
}

static int switchport_start(struct sampler *sampler, struct mset *set)
{
	struct switchport *state = sampler_state(sampler);
	const struct settings *settings = &state->settings;
	int err = settings_read(sampler, &state->settings);

	(void)set;
	if (err)
		return err;
	state->mad = mad_rpc_open_port(settings->device, settings->port,
				       (int[]){ IB_PERFORMANCE_CLASS }, 1);
	if (!state->mad)
		return sampler_fail(sampler, -EIO,
				    "cannot open %s: it needs the module ib_umad, and root",
				    settings->device ?: "an InfiniBand port");
	mad_rpc_set_timeout(state->mad, settings->timeout_ns / NSEC_PER_MSEC);
	mad_rpc_set_retries(state->mad, NR_TRIES);
	if (discover(state) || !state->fabric.count)
		return sampler_fail(sampler, -EIO, "found no switch: is the port's link up?");
	return 0;
}

static bool ask(const struct switchport *state, const struct fabric_switch *sw, u32 port,
		u32 attribute, u8 reply[IB_MAD_SIZE])
{
	ib_portid_t to = { .lid = sw->lid };

	return pma_query_via(memset(reply, 0, IB_MAD_SIZE), &to, port, 0, attribute, state->mad);
}

static bool switch_prepare(const struct switchport *state, struct fabric_switch *sw)
{
	u8 reply[IB_MAD_SIZE];

	if (sw->lid && !sw->knows_abilities && ask(state, sw, 1, CLASS_PORT_INFO, reply)) {
		sw->abilities = mad_get_field(reply, 0, IB_CPI_CAPMASK_F);
		sw->abilities2 = mad_get_field(reply, 0, IB_CPI_CAPMASK2_F);
		sw->knows_abilities = true;
	}
	return sw->lid && sw->knows_abilities;
}

static bool is_wide(const struct fabric_switch *sw, u32 metric)
{
	return sw->abilities & HAS_WIDE_TRAFFIC &&
	       (metric < SWITCHPORT_XMIT_WAIT || sw->abilities2 & HAS_WIDE_ERRORS);
}

/* A counter at its maximum has stopped, and what it would read now is unknown. */
static void counter_put(struct switchport *state, struct fabric_port *port, u32 metric, u64 value,
			u32 bits, struct mset *set)
{
	if (value == ~0ULL >> (64 - bits)) {
		if (!state->faults.nr_stuck++) {
			state->faults.first_stuck = port->label;
			state->faults.first_stuck_metric = metric;
		}
		return;
	}
	mset_put(set, metric, value * counters[metric].times);
	if (metric == SWITCHPORT_LINK_DOWNED) {
		state->has_changed |= port->nr_downs && port->nr_downs != value + 1;
		port->nr_downs = value + 1;
	}
}

/* Returns whether the port answered all that it was asked. */
static bool port_read(struct switchport *state, const struct fabric_switch *sw, u32 index,
		      struct mset *set)
{
	bool asks_wide = is_wide(sw, SWITCHPORT_XMIT_DATA);
	bool asks_narrow = !is_wide(sw, SWITCHPORT_XMIT_WAIT);
	u8 wide[IB_MAD_SIZE], narrow[IB_MAD_SIZE];
	bool has_wide = asks_wide && ask(state, sw, index + 1, IB_GSI_PORT_COUNTERS_EXT, wide);
	bool has_narrow = asks_narrow && has_wide == asks_wide &&
			  ask(state, sw, index + 1, IB_GSI_PORT_COUNTERS, narrow);

	for (u32 m = 0; m < ARRAY_SIZE(counters); m++) {
		if (is_wide(sw, m) && has_wide)
			counter_put(state, &sw->ports[index], m,
				    mad_get_field64(wide, 0, counters[m].wide), 64, set);
		else if (!is_wide(sw, m) && has_narrow &&
			 (m != SWITCHPORT_XMIT_WAIT || sw->abilities & HAS_XMIT_WAIT))
			counter_put(state, &sw->ports[index], m,
				    mad_get_field(narrow, 0, counters[m].narrow), counters[m].bits,
				    set);
	}
	return has_wide == asks_wide && has_narrow == asks_narrow;
}

/* Returns whether any of its ports did not answer. */
static bool switch_sample(struct switchport *state, struct fabric_switch *sw, struct mset *set)
{
	u32 nr_silent = switch_prepare(state, sw) ? 0 : MAX_SILENT_PORTS;
	bool is_silent = nr_silent;

	for (u32 i = 0; i < sw->nr_ports; i++) {
		const struct fabric_port *port = &sw->ports[i];

		mset_row(set, port->label, strlen(port->label));
		mset_put_text(set, SWITCHPORT_SWITCH, sw->name, strlen(sw->name));
		if (port->peer[0])
			mset_put_text(set, SWITCHPORT_PEER, port->peer, strlen(port->peer));
		if (nr_silent >= MAX_SILENT_PORTS || !port->state)
			continue;
		if (port->state > PORT_DOWN && !port_read(state, sw, i, set)) {
			nr_silent++;
			is_silent = true;
			continue;
		}
		nr_silent = port->state > PORT_DOWN ? 0 : nr_silent;
		mset_put(set, SWITCHPORT_STATE, port->state);
		if (port->rate)
			mset_put_f64(set, SWITCHPORT_RATE, port->rate);
	}
	return is_silent;
}

static void explain(struct sampler *sampler, const struct faults *faults)
{
	char silent[160] = "", stuck[160] = "";

	if (faults->nr_silent)
		snprintf(silent, sizeof(silent), "switches that do not answer: %u, such as \"%s\"",
			 faults->nr_silent, faults->first_silent);
	if (faults->nr_stuck)
		snprintf(stuck, sizeof(stuck),
			 "counters stuck at their maximum: %u, such as %s of %s", faults->nr_stuck,
			 switchport_metrics[faults->first_stuck_metric].name, faults->first_stuck);
	if (*silent || *stuck)
		sampler_note(sampler, "%s%s%s", silent, *silent && *stuck ? "; " : "", stuck);
}

/*
 * Time-outs and discovery come last, so that each switch is read at about the same time after
 * every tick, and its rates stay true.
 */
static int switchport_sample(struct sampler *sampler, struct mset *set)
{
	struct switchport *state = sampler_state(sampler);
	struct fabric_switch *first = state->fabric.switches, *end = first + state->fabric.count;

	state->faults = (struct faults){ 0 };
	for (struct fabric_switch *sw = first; sw < end; sw++)
		sw->was_silent = sw->is_silent;
	for (int silent_ones = 0; silent_ones < 2; silent_ones++) {
		for (struct fabric_switch *sw = first; sw < end; sw++) {
			if (sw->was_silent != silent_ones)
				continue;
			sw->is_silent = switch_sample(state, sw, set);
			state->has_changed |= sw->is_silent && !sw->was_silent;
			/* One that discovery has lost may be back at any time, but is no news. */
			if (!sw->lid && state->nr_samples >= SAMPLES_TO_SEEK_LOST)
				state->has_changed = true;
			if (sw->is_silent && !state->faults.nr_silent++)
				state->faults.first_silent = sw->name;
		}
	}
	explain(sampler, &state->faults);
	state->nr_samples++;
	if ((clock_mono() - state->discovered_ns >= state->settings.rediscover_ns ||
	     (state->has_changed && state->nr_samples >= MIN_SAMPLES_TO_REDISCOVER)) &&
	    discover(state))
		sampler_note(sampler, "discovery failed, so peers and rates may be out of date");
	return 0;
}

static void switchport_stop(struct sampler *sampler)
{
	struct switchport *state = sampler_state(sampler);

	if (state->mad)
		mad_rpc_close_port(state->mad);
	fabric_free(&state->fabric);
}

static const struct sampler_ops switchport_sampler = {
	.name = "switchport",
	.origin = "the switches, through libibmad",
	.flags = SAMPLER_OPT_IN | SAMPLER_SLOW,
	.interval_ns = 10 * NSEC_PER_SEC,
	.state_size = sizeof(struct switchport),
	.set = { switchport_metrics, ARRAY_SIZE(switchport_metrics), SWITCHPORT_LABEL_SIZE, 0 },
	.options =
		(const struct sampler_option[]){
			{ "device", "the adapter to ask through (default: the first that is up)" },
			{ "port", "its port (default: the first that is up)" },
			{ "rediscover", "how often to look for switches and links (default: 5m)" },
			{ "timeout", "how long to wait for each of two tries (default: 200ms)" },
			{ 0 },
		},
	.check = switchport_check,
	.start = switchport_start,
	.sample = switchport_sample,
	.stop = switchport_stop,
};

SAMPLER_PLUGIN(switchport_sampler);
