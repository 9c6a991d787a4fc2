/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The text of headers and rows. A row is always one line. */
#ifndef KMETRIC_STORE_CSV_LINE_H
#define KMETRIC_STORE_CSV_LINE_H

#include "store/buffer.h"
#include "store/store.h"

#define LINE_HEADER_START "#Time,Time_usec,ProducerName,component_id,job_id,app_id"
#define LINE_FLAT_HEADER  LINE_HEADER_START ",instance,value\n"
#define LINE_APP_HEADER	  LINE_HEADER_START ",uid,set,instance,metric,value\n"
#define LINE_GAP_HEADER	  "#ProducerName,set,reason,start_time,end_time,first_generation,nr_lost\n"

/* What each line of a sample starts with: the columns of LINE_HEADER_START. */
struct line_start {
	size_t size;
	char text[512];
};

void line_start(struct line_start *start, const struct series *series,
		const struct kmetric_sample *sample);

void line_add_header(struct buffer *out, const struct schema *schema);
/* A line for each row. @is_all_u64 says that every metric is KMETRIC_U64. */
void line_add_rows(struct buffer *out, const struct line_start *start, const struct schema *schema,
		   const struct kmetric_sample *sample, bool is_all_u64);
/* A line for each row, of metric @m alone. */
void line_add_metric(struct buffer *out, const struct line_start *start,
		     const struct schema *schema, const struct kmetric_sample *sample, u32 m);
/* A line for each value of an application's sample. */
void line_add_app(struct buffer *out, const struct line_start *start, const struct series *series,
		  const struct schema *schema, const struct kmetric_sample *sample);
void line_add_gap(struct buffer *out, const struct series *series, const struct store_gap *gap);

#endif
