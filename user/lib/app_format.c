// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/app_format.h"

#include <stdio.h>
#include <sys/un.h>
#include <unistd.h>

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

int app_check_header(const struct kmetric_app_header *header, struct error *error)
{
	u64 reserved = 0;

	for (size_t i = 0; i < ARRAY_SIZE(header->reserved); i++)
		reserved |= header->reserved[i];
	if (header->magic != KMETRIC_APP_MAGIC)
		return error_set(error, -EPROTO, "the memory does not hold a set");
	if (header->version != KMETRIC_APP_VERSION || reserved)
		return error_set(error, -EPROTONOSUPPORT,
				 "the set is not in version %d of the format", KMETRIC_APP_VERSION);
	if (!name_is_valid(header->name, sizeof(header->name)) ||
	    header->name[strspn(header->name, NAME_LETTERS)])
		return error_set(error, -EINVAL,
				 "a set's name has 1 to %d letters, digits, '_', '.' or '-'",
				 KMETRIC_APP_NAME_SIZE - 1);
	if (!header->nr_metrics || !header->max_rows || !header->every)
		return error_set(error, -EINVAL,
				 "a set's numbers of fields, instances and ticks start from 1");
	if (header->label_size ? header->label_size != KMETRIC_APP_LABEL_SIZE :
				 header->max_rows != 1)
		return error_set(error, -EINVAL, "rows need labels of %d bytes",
				 KMETRIC_APP_LABEL_SIZE);
	if (header->nr_metrics > KMETRIC_APP_MAX_METRICS ||
	    (u64)header->nr_metrics * header->max_rows > KMETRIC_APP_MAX_VALUES)
		return error_set(error, -E2BIG, "a set has at most %d fields and %d values",
				 KMETRIC_APP_MAX_METRICS, KMETRIC_APP_MAX_VALUES);
	return 0;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

int app_check_metrics(const struct kmetric_metric_desc *metrics, u32 nr_metrics,
		      struct error *error)
{
	const char *names[KMETRIC_APP_MAX_METRICS];

	for (u32 i = 0; i < nr_metrics; i++) {
		const struct kmetric_metric_desc *metric = &metrics[i];

		if (metrics_check(metric, 1, 0) || metric->reserved ||
		    (metric->kind != KMETRIC_GAUGE && metric->kind != KMETRIC_COUNTER))
			return error_set(
				error, -EINVAL,
				"field %u must be a number, with a name of 1 to %d bytes and a unit of up to %d",
				i, KMETRIC_METRIC_SIZE - 1, KMETRIC_UNIT_SIZE - 1);
		names[i] = metric->name;
	}
	qsort(names, nr_metrics, sizeof(*names), compare_names);
	for (u32 i = 1; i < nr_metrics; i++)
		if (!strcmp(names[i - 1], names[i]))
			return error_set(error, -EINVAL, "two fields are called '%s'", names[i]);
	return 0;
}

int app_socket_call(int (*call)(int, __CONST_SOCKADDR_ARG, socklen_t), int fd, const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const char *name = strrchr(path, '/');
	int dir = -1, err = name_copy(address.sun_path, sizeof(address.sun_path), path);

	if (err && name) {
		char *folder = strndup(path, name + 1 - path);

		dir = folder ? open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
		if (dir < 0)
			err = -errno;
		else if (snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d%s",
				  dir, name) < (int)sizeof(address.sun_path))
			err = 0;
		free(folder);
	}
	if (!err && call(fd, (const struct sockaddr *)&address, sizeof(address)))
		err = -errno;
	if (dir >= 0)
		close(dir);
	return err;
}
