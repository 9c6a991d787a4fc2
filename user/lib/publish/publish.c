// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* libkmetric: an application's own sets. */
#include <sys/mman.h>
#include <sys/queue.h>
#include <unistd.h>

#include "lib/app_format.h"
#include "lib/publish/courier.h"
#include "lib/reader/api.h"

struct kmetric_publication {
	LIST_ENTRY(kmetric_publication) link;
	pid_t pid;
	struct kmetric_app_header header; /* the true one: a stray write may hit the shared one */
	char *memory;
	pthread_mutex_t lock; /* for new rows and the courier */
	struct courier courier;
};

static pthread_mutex_t all_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, kmetric_publication) all;

static void lock_all(void)
{
	pthread_mutex_lock(&all_lock);
}

static void unlock_all(void)
{
	pthread_mutex_unlock(&all_lock);
}

static void guard_forks(void)
{
	pthread_atfork(lock_all, unlock_all, unlock_all);
}

/* A collector that started after the program's last check still gets the final values. */
__attribute__((destructor)) static void finish_all(void)
{
	struct kmetric_publication *publication;

	if (pthread_mutex_trylock(&all_lock))
		return;
	LIST_FOREACH(publication, &all, link) {
		if (publication->pid == getpid() && !pthread_mutex_trylock(&publication->lock)) {
			courier_hand_over(&publication->courier);
			pthread_mutex_unlock(&publication->lock);
		}
	}
	unlock_all();
}

static struct kmetric_metric_desc *metrics_of(const struct kmetric_publication *publication)
{
	return (void *)(publication->memory + sizeof(publication->header));
}

static char *row_at(const struct kmetric_publication *publication, u32 index)
{
	const struct kmetric_app_header *header = &publication->header;

	return publication->memory + app_rows_offset(header) +
	       (size_t)index * app_shape(header).size;
}

/* One that is too long is left without its NUL, for the checks to refuse. */
static void put_name(char *field, size_t size, const char *name)
{
	if (name)
		memcpy(field, name, strnlen(name, size));
}

static char *add_row(struct kmetric_publication *publication, const char *label)
{
	struct kmetric_app_header *header = &publication->header;
	struct kmetric_app_header *shared = (void *)publication->memory;
	struct row_shape shape = app_shape(header);
	char *row = row_at(publication, header->nr_rows++);

	put_name(row, shape.label_size, label);
	row_mark_all(&shape, row, true);
	/* The row before the count. Pairs with app_set_count_rows(). */
	__atomic_store_n(&shared->nr_rows, header->nr_rows, __ATOMIC_RELEASE);
	return row;
}

static int fill_memory(struct kmetric_publication *publication, const struct kmetric_field *fields)
{
	const struct kmetric_app_header *header = &publication->header;
	struct kmetric_metric_desc *metrics = metrics_of(publication);

	memcpy(publication->memory, header, sizeof(*header));
	for (u32 i = 0; i < header->nr_metrics; i++) {
		put_name(metrics[i].name, sizeof(metrics[i].name), fields[i].name);
		put_name(metrics[i].unit, sizeof(metrics[i].unit), fields[i].unit);
		metrics[i].type = fields[i].type;
		metrics[i].kind = fields[i].is_counter ? KMETRIC_COUNTER : KMETRIC_GAUGE;
	}
	if (!header->label_size)
		add_row(publication, NULL);
	return app_check_metrics(metrics, header->nr_metrics, &api_error);
}

/* Returns the sealed memfd. */
static int make_memory(struct kmetric_publication *publication, const struct kmetric_field *fields)
{
	size_t size = app_size(&publication->header);
	int err, fd = memfd_create("kmetric", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	publication->memory = MAP_FAILED;
	if (fd >= 0 && !TEMP_FAILURE_RETRY(fallocate(fd, 0, 0, size)))
		publication->memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (publication->memory == MAP_FAILED || fcntl(fd, F_ADD_SEALS, APP_SEALS))
		err = error_errno(&api_error, "cannot make the set's memory");
	else
		err = fill_memory(publication, fields);
	if (!err)
		return fd;
	if (publication->memory != MAP_FAILED)
		munmap(publication->memory, size);
	if (fd >= 0)
		close(fd);
	return err;
}

static int report(const struct courier *courier)
{
	if (courier->is_accepted)
		return 0;
	api_error = courier->error;
	return KMETRIC_UNHEARD;
}

int kmetric_publish_instances(const char *name, const struct kmetric_field *fields,
			      unsigned int nr_fields, unsigned int max_instances,
			      unsigned int every, struct kmetric_publication **out)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct kmetric_app_header header = {
		.magic = KMETRIC_APP_MAGIC,
		.version = KMETRIC_APP_VERSION,
		.nr_metrics = nr_fields,
		.label_size = max_instances ? KMETRIC_APP_LABEL_SIZE : 0,
		.max_rows = MAX(max_instances, 1),
		.every = every,
	};
	struct kmetric_publication *publication;
	int result, memfd;

	*out = NULL;
	put_name(header.name, sizeof(header.name), name);
	result = app_check_header(&header, &api_error);
	if (result)
		return result;
	publication = malloc(sizeof(*publication));
	if (!publication)
		return error_set(&api_error, -ENOMEM, "out of memory");
	*publication = (struct kmetric_publication){
		.pid = getpid(),
		.header = header,
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	memfd = make_memory(publication, fields);
	if (memfd < 0) {
		free(publication);
		return memfd;
	}
	courier_start(&publication->courier, memfd);
	result = report(&publication->courier);

	pthread_once(&once, guard_forks);
	lock_all();
	LIST_INSERT_HEAD(&all, publication, link);
	unlock_all();
	*out = publication;
	return result;
}

int kmetric_publish(const char *name, const struct kmetric_field *fields, unsigned int nr_fields,
		    struct kmetric_publication **out)
{
	return kmetric_publish_instances(name, fields, nr_fields, 0, 1, out);
}

static int find_row(struct kmetric_publication *publication, const char *instance, char **row)
{
	const struct kmetric_app_header *header = &publication->header;

	if (!instance != !header->label_size)
		return error_set(&api_error, -EINVAL, "set %s %s", header->name,
				 instance ? "has no instances" : "needs an instance");
	if (instance && (!instance[0] || strlen(instance) >= header->label_size))
		return error_set(&api_error, -EINVAL, "an instance's name has 1 to %u bytes",
				 header->label_size - 1);
	for (u32 i = 0; i < header->nr_rows; i++) {
		*row = row_at(publication, i);
		if (!instance || !strncmp(*row, instance, header->label_size))
			return 0;
	}
	if (header->nr_rows == header->max_rows)
		return error_set(&api_error, -ENOSPC, "set %s has room for only %u instances",
				 header->name, header->max_rows);
	*row = add_row(publication, instance);
	return 0;
}

static int find_value(struct kmetric_publication *publication, const char *instance,
		      const char *field, u8 type, void **value)
{
	const struct kmetric_metric_desc *metrics = metrics_of(publication);
	struct row_shape shape = app_shape(&publication->header);
	u32 index = 0;
	char *row;
	int err;

	while (index < shape.nr_metrics &&
	       strncmp(metrics[index].name, field, sizeof(metrics->name)))
		index++;
	if (index == shape.nr_metrics)
		return error_set(&api_error, -ENOENT, "set %s has no field '%s'",
				 publication->header.name, field);
	if (metrics[index].type != type)
		return error_set(&api_error, -EDOM, "field '%s' has another type", field);
	pthread_mutex_lock(&publication->lock);
	err = find_row(publication, instance, &row);
	if (!err) {
		row_mark_present(&shape, row, index);
		*value = &row_numbers(&shape, row)[index];
	}
	pthread_mutex_unlock(&publication->lock);
	return err;
}

static int place(struct kmetric_publication *publication, const char *instance, const char *field,
		 u8 type, void *out)
{
	static u64 nowhere;
	void *value = &nowhere;
	int err = publication ? find_value(publication, instance, field, type, &value) : -EBADF;

	memcpy(out, &value, sizeof(value));
	return err;
}

int kmetric_place_u64(struct kmetric_publication *publication, const char *instance,
		      const char *field, volatile uint64_t **value)
{
	return place(publication, instance, field, KMETRIC_U64, (void *)value);
}

int kmetric_place_s64(struct kmetric_publication *publication, const char *instance,
		      const char *field, volatile int64_t **value)
{
	return place(publication, instance, field, KMETRIC_S64, (void *)value);
}

int kmetric_place_double(struct kmetric_publication *publication, const char *instance,
			 const char *field, volatile double **value)
{
	return place(publication, instance, field, KMETRIC_F64, (void *)value);
}

int kmetric_keep_published(struct kmetric_publication *publication)
{
	int result;

	if (!publication)
		return -EBADF;
	pthread_mutex_lock(&publication->lock);
	/* A child of fork() would offer the same values a second time. */
	if (courier_is_due(&publication->courier) && publication->pid == getpid())
		courier_check(&publication->courier);
	result = report(&publication->courier);
	pthread_mutex_unlock(&publication->lock);
	return result;
}

void kmetric_unpublish(struct kmetric_publication *publication)
{
	if (!publication)
		return;
	lock_all();
	LIST_REMOVE(publication, link);
	unlock_all();
	if (publication->pid == getpid()) {
		courier_hand_over(&publication->courier);
		courier_end_set(&publication->courier);
	}
	courier_drop(&publication->courier);
	close(publication->courier.memfd);
	munmap(publication->memory, app_size(&publication->header));
	free(publication);
}
