// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Prints Documentation/metrics.md from the samplers' tables. */
#include <metrics/vmstat.h>
#include <stdio.h>

#include "collector/plan.h"
#include "collector/samplers.h"
#include "lib/plugin.h"

static const char intro[] =
	"# Metrics\n\n"
	"<!-- Generated from the tables in the code: run \"make metrics-doc\". -->\n\n"
	"A metric has one name and one unit, whatever its source. A counter is a running total, from\n"
	"which readers derive rates; a gauge is a level. `cs` is a hundredth of a second, and `kB` is\n"
	"1024 bytes. [Samplers](samplers.md) says what the rows are, and which sets add the further\n"
	"metrics that they find on a node. Where the module is loaded, it takes the place of the files\n"
	"for `meminfo`, `vmstat`, `cpu`, `loadavg` and `netdev`.\n";

/* A node's vmstat has only the lines of its own kernel, so its sampler starts with none. */
static struct mset_spec known_metrics(const struct sampler_ops *ops)
{
	return ops == &vmstat_sampler ? (struct mset_spec)MSET_SPEC(vmstat_metrics, 0) : ops->set;
}

static const char *kind_name(const struct kmetric_metric_desc *metric)
{
	if (metric->type == KMETRIC_TEXT)
		return "text";
	if (metric->kind != KMETRIC_COUNTER)
		return "gauge";
	return metric->wrap_bits == 32 ? "counter, wraps at 32 bits" : "counter";
}

static void print_source(const struct sampler_ops *ops)
{
	printf("- Source (%s): `%s`.", ops->source ? source_name(ops->source) : "file",
	       ops->origin ? ops->origin : ops->name);
	if (ops->flags & SAMPLER_OPT_IN)
		printf(" Opt-in.");
	if (ops->interval_ns)
		printf(" Every %s by default.", duration_text(ops->interval_ns));
	if (ops->set.flags & MSET_PRIVATE)
		printf(" Private.");
	printf("\n");
	for (const struct sampler_option *key = ops->options; key && key->name; key++)
		if (ops->start != files_sampler.start)
			printf("- Key `%s`: %s.\n", key->name, key->help);
}

static void print_set(const struct sampler_ops *const *samplers, const char *name)
{
	struct mset_spec spec = { 0 };

	printf("\n## %s\n\n", name);
	for (const struct sampler_ops *const *ops = samplers; *ops; ops++) {
		if (strcmp((*ops)->name, name))
			continue;
		print_source(*ops);
		if (known_metrics(*ops).nr_metrics > spec.nr_metrics)
			spec = known_metrics(*ops);
	}
	if (!spec.nr_metrics) {
		printf("\nIts metrics are named at run time.\n");
		return;
	}
	printf("\n| Metric | Unit | Kind |\n|---|---|---|\n");
	for (const struct kmetric_metric_desc *metric = spec.metrics;
	     metric < spec.metrics + spec.nr_metrics; metric++)
		printf("| `%s` | %s | %s |\n", metric->name, metric->unit, kind_name(metric));
}

static int print_plugin(const char *file)
{
	const struct sampler_plugin *plugin;
	struct error error;

	if (plugin_load(file, "kmetric_sampler_plugin", (const void **)&plugin, &error)) {
		fprintf(stderr, "%s\n", error.text);
		return 1;
	}
	print_set((const struct sampler_ops *const[]){ plugin->ops, NULL }, plugin->ops->name);
	return 0;
}

int main(void)
{
	struct string_list names = { 0 };

	fputs(intro, stdout);
	for (const struct sampler_ops *const *ops = builtin_samplers; *ops; ops++) {
		if (!string_list_has(&names, (*ops)->name)) {
			string_list_add(&names, (*ops)->name);
			print_set(builtin_samplers, (*ops)->name);
		}
	}
	string_list_free(&names);
	return print_plugin("sampler-switchport");
}
