// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/bpf/probe.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/bpf/describe.h"
#include "collector/bpf/pins.h"
#include "collector/trim.h"
#include "lib/xalloc.h"

#define TICK_SECTION "raw_tp/kmetric_tick"

/* Loading takes megabytes for a moment, and libbpf has one printer: one object at a time. */
static pthread_mutex_t libbpf_lock = PTHREAD_MUTEX_INITIALIZER;
/* Its first warning, which names the cause where later ones name the effects. */
static char complaint[200];

/* The verifier's log ends with its verdict, perhaps an explanation, and a line of statistics. */
static void keep_verdict(char *log)
{
	char *end = strstr(log, "\n\nVerification failed") ?: strstr(log, "\nprocessed ");
	size_t used = strlen(complaint);

	if (!end)
		return;
	*end = 0;
	end = strrchr(log, '\n');
	if (end)
		snprintf(complaint + used, sizeof(complaint) - used, " (%s)", end + 1);
}

static int keep_complaint(enum libbpf_print_level level, const char *format, va_list args)
{
	char *text;

	if (level != LIBBPF_WARN || vasprintf(&text, format, args) < 0)
		return 0;
	if (complaint[0])
		keep_verdict(text);
	else
		snprintf(complaint, sizeof(complaint), "%.*s", (int)strcspn(text, "\n"), text);
	free(text);
	return 0;
}

static int libbpf_error(struct error *error, int err, const char *what)
{
	return error_set(error, error_negative(err), "%s: %s", what,
			 complaint[0] ? complaint : strerror(-err));
}

static int open_object(const void *elf, size_t size, struct bpf_object **object,
		       struct error *error)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "kmetric");

	libbpf_set_print(keep_complaint);
	complaint[0] = 0;
	*object = bpf_object__open_mem(elf, size, &options);
	if (!*object)
		return libbpf_error(error, -errno, "not a BPF object");
	complaint[0] = 0;
	return 0;
}

int probe_check(const void *elf, size_t size, struct error *error)
{
	struct kmetric_metric_desc *metrics = NULL;
	struct bpf_object *object;
	struct fold fold = { 0 };
	struct bpf_map *array;
	int err;

	pthread_mutex_lock(&libbpf_lock);
	err = open_object(elf, size, &object, error);
	if (!err)
		err = describe_object(object, &array, &fold, &metrics, error);
	bpf_object__close(object);
	pthread_mutex_unlock(&libbpf_lock);
	free(metrics);
	return err;
}

static bool is_for_tick(const struct bpf_program *program)
{
	return !strcmp(bpf_program__section_name(program), TICK_SECTION);
}

/* Programs that are only for the tick count nothing while the collector is away. */
static bool counts_events(const struct bpf_object *object)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object)
		if (!is_for_tick(program))
			return true;
	return false;
}

/* Has libbpf reuse the maps or pin them. Pins of another version, or incomplete ones, go. */
static bool probe_pin_maps(const struct probe *probe, struct bpf_object *object)
{
	char path[PIN_PATH_SIZE];
	bool complete = true;
	struct bpf_map *map;
	u32 index = 0;

	if (!counts_events(object) || !pins_prepare(probe->name))
		return false;
	bpf_object__for_each_map(map, object) {
		pin_path(path, probe->name, probe->version, "map", index++);
		bpf_map__set_pin_path(map, path);
		complete = complete && !access(path, F_OK);
	}
	if (!complete) {
		pins_remove(probe->name);
		pins_prepare(probe->name);
	}
	return true;
}

/* Decides which programs to load: all but those that are attached still. */
static void probe_adopt_links(struct probe *probe, struct bpf_object *object, bool *optional)
{
	struct bpf_program *program;
	char path[PIN_PATH_SIZE];
	u32 i = 0;

	bpf_object__for_each_program(program, object) {
		pin_path(path, probe->name, probe->version, "link", i);
		probe->programs[i].link = probe->pinned ? bpf_link__open(path) : NULL;
		probe->programs[i].tick_fd = -1;
		optional[i] = !bpf_program__autoload(program);
		bpf_program__set_autoload(program, !probe->programs[i].link);
		probe->nr_programs = ++i;
	}
	complaint[0] = 0;
}

static int probe_attach(struct probe *probe, const struct bpf_program *program, u32 index,
			bool optional, struct error *error)
{
	struct probe_program *own = &probe->programs[index];
	char path[PIN_PATH_SIZE];

	if (is_for_tick(program)) {
		own->tick_fd = fcntl(bpf_program__fd(program), F_DUPFD_CLOEXEC, 0);
		if (own->tick_fd < 0)
			return error_errno(error, "cannot keep a BPF program");
		if (!probe->on_module)
			return 0;
	}
	complaint[0] = 0;
	own->link = bpf_program__attach(program);
	if (!own->link)
		return optional ? 0 : libbpf_error(error, -errno, "cannot attach its BPF program");
	/* A pinned link to the tick would hold the module. One that fails to pin is held by us. */
	if (probe->pinned && own->tick_fd < 0) {
		pin_path(path, probe->name, probe->version, "link", index);
		bpf_link__pin(own->link, path);
	}
	return 0;
}

static int probe_start_programs(struct probe *probe, struct bpf_object *object, struct error *error)
{
	struct bpf_program *program;
	u32 count = 0, i = 0;
	bool *optional;
	int err;

	bpf_object__for_each_program(program, object)
		count++;
	probe->programs = xzalloc((count + 1) * sizeof(*probe->programs));
	optional = xzalloc(count + 1);
	probe->pinned = probe_pin_maps(probe, object);
	probe_adopt_links(probe, object, optional);
	err = bpf_object__load(object);
	if (err)
		err = libbpf_error(error, err, "cannot load its BPF program");
	bpf_object__for_each_program(program, object) {
		if (!err && !probe->programs[i].link)
			err = probe_attach(probe, program, i, optional[i], error);
		i++;
	}
	free(optional);
	return err;
}

static size_t probe_array_size(const struct probe *probe)
{
	return (size_t)probe->fold.nr_rows * probe->fold.row_words * sizeof(u64);
}

static int probe_load_object(struct probe *probe, struct bpf_object *object, struct error *error)
{
	struct bpf_map *array;
	void *rows;
	int err = describe_object(object, &array, &probe->fold, &probe->metrics, error);

	if (!err)
		err = probe_start_programs(probe, object, error);
	if (err)
		return err;
	/* The module can hold only the pages of a writable mapping. */
	rows = mmap(NULL, probe_array_size(probe), PROT_READ | PROT_WRITE, MAP_SHARED,
		    bpf_map__fd(array), 0);
	if (rows == MAP_FAILED)
		return error_errno(error, "cannot map its BPF array");
	probe->fold.array = rows;
	if (probe_tick(probe, 0))
		return error_set(error, -ENODATA,
				 "its BPF program cannot read the kernel's variables: that takes "
				 "CAP_SYSLOG, and kernel.kptr_restrict below 2");
	return 0;
}

/* Asked first, so that an ordinary user's collector never pages libbpf in. */
static bool may_load(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	syscall(SYS_capget, &header, sets);
	return sets[CAP_TO_INDEX(CAP_BPF)].effective & CAP_TO_MASK(CAP_BPF) ||
	       sets[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective & CAP_TO_MASK(CAP_SYS_ADMIN);
}

int probe_load(struct probe *probe, const void *elf, size_t size, struct error *error)
{
	struct bpf_object *object;
	int err;

	if (!may_load())
		return error_set(error, -EPERM, "BPF needs root, or CAP_BPF and CAP_PERFMON");
	probe->version = env_hash(elf, size, 0);
	pthread_mutex_lock(&libbpf_lock);
	err = open_object(elf, size, &object, error);
	if (!err)
		err = probe_load_object(probe, object, error);
	bpf_object__close(object);
	pthread_mutex_unlock(&libbpf_lock);
	trim_memory();
	return err;
}

int probe_tick(const struct probe *probe, u64 tick_ns)
{
	for (u32 i = 0; i < probe->nr_programs; i++) {
		if (probe->programs[i].tick_fd < 0)
			continue;

		u64 tick[] = { tick_ns, libbpf_num_possible_cpus(), getpagesize() };
		LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = tick, .ctx_size_in = sizeof(tick));
		int err = bpf_prog_test_run_opts(probe->programs[i].tick_fd, &run);

		if (err || run.retval)
			return err ? err : -ENODATA;
	}
	return 0;
}

void probe_unload(struct probe *probe, bool keep_counting)
{
	if (probe->pinned && !keep_counting)
		pins_remove(probe->name);
	for (u32 i = 0; i < probe->nr_programs; i++) {
		bpf_link__destroy(probe->programs[i].link);
		if (probe->programs[i].tick_fd >= 0)
			close(probe->programs[i].tick_fd);
	}
	if (probe->fold.array)
		munmap((void *)probe->fold.array, probe_array_size(probe));
	free(probe->programs);
	free(probe->metrics);
}
