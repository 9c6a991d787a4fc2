/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What libkmetric and the collector both know of <uapi/kmetric_app.h>. It never exits or logs. */
#ifndef KMETRIC_LIB_APP_FORMAT_H
#define KMETRIC_LIB_APP_FORMAT_H

#include <fcntl.h>
#include <region/format.h>
#include <sys/socket.h>
#include <uapi/kmetric_app.h>

#include "lib/error.h"

#define APP_SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_FUTURE_WRITE)

int app_check_header(const struct kmetric_app_header *header, struct error *error);
int app_check_metrics(const struct kmetric_metric_desc *metrics, u32 nr_metrics,
		      struct error *error);

/* These three are for a header that has passed its check. */

static inline struct row_shape app_shape(const struct kmetric_app_header *header)
{
	return row_shape_of(header->nr_metrics, 0, header->label_size);
}

static inline size_t app_rows_offset(const struct kmetric_app_header *header)
{
	return sizeof(*header) + header->nr_metrics * sizeof(struct kmetric_metric_desc);
}

static inline size_t app_size(const struct kmetric_app_header *header)
{
	return app_rows_offset(header) + (size_t)header->max_rows * app_shape(header).size;
}

/* bind() or connect(), even where the folder's path is too long for an address. */
int app_socket_call(int (*call)(int, __CONST_SOCKADDR_ARG, socklen_t), int fd, const char *path);

#endif
