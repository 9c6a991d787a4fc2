// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The quantities of a job's report, and reading them. */
#include "cli/report/profile.h"

#define MAX_BINS       480
#define MAX_QUANTITIES 2
/* How far from a job to look for samples, to learn their interval. */
#define SEARCH_SECONDS 600

struct quantity {
	const char *name;
	const char *title;
	const char *metric;
};

struct source;
typedef bool find_fn(struct profile *profile, const struct source *source, u32 index,
		     struct metric_source *metric);

/* What one sweep gives. */
struct source {
	const char *set;
	find_fn *find;
	struct quantity quantities[MAX_QUANTITIES];
};

static bool find_plain(struct profile *profile, const struct source *source, u32 index,
		       struct metric_source *metric)
{
	return lookup_metric(profile->report, source->set, source->quantities[index].metric,
			     metric);
}

static bool find_memory(struct profile *profile, const struct source *source, u32 index,
			struct metric_source *metric)
{
	(void)source;
	(void)index;
	return lookup_memory_in_use(profile->report, metric);
}

static bool find_cpu(struct profile *profile, const struct source *source, u32 index,
		     struct metric_source *metric)
{
	(void)source;
	(void)index;
	return lookup_cpu_busy(profile->report, metric);
}

static bool find_own(struct profile *profile, const struct source *source, u32 index,
		     struct metric_source *metric)
{
	if (!find_plain(profile, source, index, metric) || !metric->has_instances)
		return false;
	metric->query.where = profile->own_rows;
	if (metric->is_counter) {
		metric->query.metrics[0].factor = 1e-6;
		metric->unit = "CPUs";
	}
	return true;
}

/* clang-format off */
static const struct source sources[] = {
	{ "meminfo", find_memory, { { "memory", "Memory in use", NULL } } },
	{ "cpu", find_cpu, { { "cpu", "CPU busy", NULL } } },
	{ "job", find_own, {
		{ "job_memory", "The job's own memory", "memory_current" } } },
	{ "job", find_own, {
		{ "job_cpu", "The job's own CPU time", "cpu_time" } } },
	{ "infiniband", find_plain, {
		{ "ib_sent", "InfiniBand, sent", "port_xmit_data" },
		{ "ib_received", "InfiniBand, received", "port_rcv_data" } } },
	{ "netdev", find_plain, {
		{ "net_sent", "Network, sent", "tx_bytes" },
		{ "net_received", "Network, received", "rx_bytes" } } },
	{ "lustre", find_plain, {
		{ "lustre_written", "Lustre, written", "write_bytes" },
		{ "lustre_read", "Lustre, read", "read_bytes" } } },
	{ "nfsmount", find_plain, {
		{ "nfs_written", "NFS, written", "server_write_bytes" },
		{ "nfs_read", "NFS, read", "server_read_bytes" } } },
	{ "diskstats", find_plain, {
		{ "disk_written", "Local disks, written", "sectors_written" },
		{ "disk_read", "Local disks, read", "sectors_read" } } },
};
/* clang-format on */

struct pass {
	struct profile *profile;
	struct sweep sweep;
	pthread_t thread;
	bool has_thread;
	struct track tracks[MAX_QUANTITIES];
	u32 nr_tracks;
};

/* Returns whether the database has any of the source's metrics. */
static bool prepare(struct profile *profile, const struct source *source, struct pass *pass)
{
	*pass = (struct pass){ .profile = profile };
	for (u32 i = 0; i < ARRAY_SIZE(source->quantities) && source->quantities[i].name; i++) {
		const struct quantity *quantity = &source->quantities[i];
		struct metric_source metric;

		if (!source->find(profile, source, i, &metric))
			continue;
		if (!pass->nr_tracks)
			pass->sweep = sweep_of_metric(profile->report, &metric);
		else
			pass->sweep.query.metrics[pass->sweep.query.nr_metrics++] =
				metric.query.metrics[0];
		pass->tracks[pass->nr_tracks++] = (struct track){
			.name = quantity->name,
			.title = quantity->title,
			.unit = metric.unit,
			.is_rate = metric.is_counter,
			.highest = NAN,
		};
	}
	pass->sweep.query.roster = &profile->roster;
	/* Members of an array may share a node. */
	if (source->find == find_own)
		pass->sweep.fold = SWEEP_SUM;
	return pass->nr_tracks;
}

double profile_interval(struct profile *profile)
{
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		struct pass pass;

		if (!prepare(profile, &sources[i], &pass))
			continue;
		pass.sweep.query.since = profile->start - SEARCH_SECONDS;
		pass.sweep.query.until = profile->end + SEARCH_SECONDS;
		if (sweep_narrow(profile->report, &pass.sweep))
			return pass.sweep.interval;
	}
	return 1;
}

static void add_value(const struct profile *profile, struct track *track,
		      const struct sweep_row *row, double value)
{
	struct profile_node *node = &track->nodes[row->node];

	track->highest = fmax(track->highest, value);
	if (profile_covers(profile, row))
		tally_add(&node->during, value, row->seconds ?: 1, row->time);
	else if (row->time <= profile->start)
		node->before = value;
	else if (isnan(node->after))
		node->after = value;

	if (profile_has_node_lines(profile)) {
		/* A mean would hide the peak of memory that ended the job. */
		grid_add(&track->grid, row->node, track->is_rate ? GRID_MEAN : GRID_MAX, row->time,
			 value);
		return;
	}
	grid_add(&track->grid, PROFILE_LOWEST, GRID_MIN, row->time, value);
	grid_add(&track->grid, PROFILE_MEAN, GRID_MEAN, row->time, value);
	grid_add(&track->grid, PROFILE_HIGHEST, GRID_MAX, row->time, value);
}

static void take_sample(const struct sweep_row *row, void *context)
{
	struct pass *pass = context;

	for (u32 i = 0; i < pass->nr_tracks; i++)
		if (!isnan(row->values[i]))
			add_value(pass->profile, &pass->tracks[i], row, row->values[i]);
}

static void *run_pass(void *context)
{
	struct pass *pass = context;
	struct profile *profile = pass->profile;
	u32 nr_nodes = profile->roster.count;
	struct sweep *sweep = &pass->sweep;
	struct grid_bins bins;

	sweep->query.since = profile->since;
	sweep->query.until = profile->until;
	if (!sweep_narrow(profile->report, sweep))
		return NULL;
	bins = grid_bins(sweep->first, sweep->last, sweep->interval, MAX_BINS);
	for (struct track *track = pass->tracks; track < pass->tracks + pass->nr_tracks; track++) {
		grid_init(&track->grid, bins,
			  profile_has_node_lines(profile) ? nr_nodes : PROFILE_NR_STATISTICS);
		track->nodes = xzalloc(nr_nodes * sizeof(*track->nodes));
		for (u32 node = 0; node < nr_nodes; node++)
			track->nodes[node].before = track->nodes[node].after = NAN;
	}
	sweep_run(profile->report, sweep, take_sample, pass);
	return NULL;
}

static void start_pass(struct profile *profile, const struct source *source, struct pass *pass)
{
	if (!prepare(profile, source, pass))
		return;
	pass->has_thread = !pthread_create(&pass->thread, NULL, run_pass, pass);
	if (!pass->has_thread)
		run_pass(pass);
}

/* Returns whether there were any values. */
static bool finish_pass(struct profile *profile, struct pass *pass)
{
	u32 nr_before = profile->nr_tracks;

	if (pass->has_thread)
		pthread_join(pass->thread, NULL);
	for (struct track *track = pass->tracks; track < pass->tracks + pass->nr_tracks; track++) {
		if (!isnan(track->highest)) {
			profile->tracks[profile->nr_tracks++] = *track;
			continue;
		}
		free(track->nodes);
		grid_free(&track->grid);
	}
	return profile->nr_tracks > nr_before;
}

void profile_read_tracks(struct profile *profile)
{
	struct result *result = &profile->report->result;
	const char *lacking = NULL;
	bool set_has_values = false;
	struct pass passes[ARRAY_SIZE(sources)];

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		start_pass(profile, &sources[i], &passes[i]);
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		const struct source *source = &sources[i];

		set_has_values |= finish_pass(profile, &passes[i]);
		if (i + 1 < ARRAY_SIZE(sources) && !strcmp(source->set, source[1].set))
			continue;
		if (!set_has_values)
			lacking = result_keep(result, "%s%s%s", lacking ?: "", lacking ? ", " : "",
					      source->set);
		set_has_values = false;
	}
	if (lacking)
		result_note(result, "These sets have no samples from the time of the job: %s.",
			    lacking);
}
