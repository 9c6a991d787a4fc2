// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Times the text of one scrape, without the socket. Prints "name<TAB>value<TAB>unit" lines. */
#include <sys/resource.h>

#include "../support/writer.h"
#include "aggregator/prometheus_scrape.h"

#define NR_NODES   27648
#define NR_METRICS 194
#define CHUNK_SIZE (256 << 10)

static double peak_mb(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return (double)usage.ru_maxrss / 1024;
}

static int fill(struct region_file *file)
{
	struct kmetric_metric_desc metrics[NR_METRICS];

	writer_name_metrics(metrics, NR_METRICS);
	for (u32 i = 0; i < NR_NODES; i++) {
		struct kmetric_ring_desc desc;
		struct ring ring;
		char node[16];

		snprintf(node, sizeof(node), "nid%05u", i);
		desc = writer_desc(node, "sim", NR_METRICS, 0);
		if (layout_add(&file->layout, &desc, metrics, &ring))
			return -ENOSPC;
		writer_publish(&ring, 1000ULL * i);
	}
	return 0;
}

int main(void)
{
	struct error error = { "the region is full" };
	struct buffer text = { 0 };
	struct region_file file;
	struct scrape *scrape;
	u64 start, size = 0;
	double before;
	bool has_more;

	if (region_file_create(&file, NULL, 0, 1ULL << 30, NR_NODES, &error) || fill(&file)) {
		fprintf(stderr, "%s\n", error.text);
		return 1;
	}
	before = peak_mb();
	start = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	scrape = scrape_new(&file.region, &(struct scrape_choice){ 0 });
	do {
		text.size = 0;
		has_more = scrape_next(scrape, &text, CHUNK_SIZE);
		size += text.size;
	} while (has_more);
	scrape_free(scrape);
	printf("prometheus.27648_nodes.cpu\t%.2f\ts\n",
	       (double)(clock_read(CLOCK_PROCESS_CPUTIME_ID) - start) / 1e9);
	printf("prometheus.27648_nodes.text\t%.0f\tMB\n", (double)size / (1 << 20));
	printf("prometheus.27648_nodes.memory\t%.0f\tMB\n", peak_mb() - before);
	buffer_free(&text);
	region_file_destroy(&file);
	return 0;
}
