// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/hosts.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <sys/stat.h>

#include "lib/xalloc.h"

#define BLANKS " \t\r\n"

struct entry {
	char *name;
	u32 position; /* in the file */
	union net_address address;
};

struct watched_file {
	const char *path;
	struct stat seen;
};

struct hosts {
	struct watched_file table;
	struct watched_file nsswitch;
	struct entry *entries; /* sorted by name, then by position */
	u32 nr_entries;
	u32 capacity;
};

static bool has_changed(struct watched_file *file)
{
	struct stat old = file->seen, *new = &file->seen;

	if (stat(file->path, new))
		*new = (struct stat){ 0 };
	return new->st_ino != old.st_ino || new->st_size != old.st_size ||
	       new->st_ctim.tv_sec != old.st_ctim.tv_sec ||
	       new->st_ctim.tv_nsec != old.st_ctim.tv_nsec;
}

/* Passes each line, without its comment. */
static void read_lines(const char *path, void (*take)(char *line, void *context), void *context)
{
	FILE *file = fopen(path, "re");
	char *line = NULL;
	size_t size = 0;

	if (!file)
		return;
	while (getline(&line, &size, file) > 0) {
		line[strcspn(line, "#")] = '\0';
		take(line, context);
	}
	free(line);
	fclose(file);
}

/* An action after "files" could send a name that it has found on to the next service. */
static void take_service_line(char *line, void *file_decides)
{
	char first[8], next = 0;

	if (sscanf(line, " hosts : %7s %c", first, &next) > 0)
		*(bool *)file_decides = !strcmp(first, "files") && next != '[';
}

static void take_host_line(char *line, void *context)
{
	union net_address address = { 0 };
	struct hosts *hosts = context;
	char *rest, *word = strtok_r(line, BLANKS, &rest);

	if (word && inet_pton(AF_INET, word, &address.v4.sin_addr) == 1)
		address.any.sa_family = AF_INET;
	else if (word && inet_pton(AF_INET6, word, &address.v6.sin6_addr) == 1)
		address.any.sa_family = AF_INET6;
	else
		return;
	while ((word = strtok_r(NULL, BLANKS, &rest))) {
		u32 position = hosts->nr_entries++;

		hosts->entries = xgrow(hosts->entries, &hosts->capacity, hosts->nr_entries,
				       sizeof(*hosts->entries));
		hosts->entries[position] = (struct entry){ xstrdup(word), position, address };
	}
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return strcasecmp(a->name, b->name) ?:
		       (a->position > b->position) - (a->position < b->position);
}

static int compare_with_name(const void *name, const void *entry)
{
	return strcasecmp(name, ((const struct entry *)entry)->name);
}

static void hosts_clear(struct hosts *hosts)
{
	while (hosts->nr_entries)
		free(hosts->entries[--hosts->nr_entries].name);
}

static void hosts_refresh(struct hosts *hosts)
{
	bool table_has_changed = has_changed(&hosts->table), file_decides = false;

	if (!has_changed(&hosts->nsswitch) && !table_has_changed)
		return;
	hosts_clear(hosts);
	read_lines(hosts->nsswitch.path, take_service_line, &file_decides);
	if (file_decides)
		read_lines(hosts->table.path, take_host_line, hosts);
	if (hosts->nr_entries)
		qsort(hosts->entries, hosts->nr_entries, sizeof(*hosts->entries), compare_entries);
}

int hosts_find(struct hosts *hosts, const char *name, u16 port, union net_address *out, int max)
{
	const struct entry *entry = NULL, *end;
	int count = 0;

	hosts_refresh(hosts);
	if (hosts->nr_entries)
		entry = bsearch(name, hosts->entries, hosts->nr_entries, sizeof(*entry),
				compare_with_name);
	if (!entry)
		return 0;
	while (entry > hosts->entries && !compare_with_name(name, entry - 1))
		entry--;
	end = hosts->entries + hosts->nr_entries;
	for (; entry < end && count < max && !compare_with_name(name, entry); entry++) {
		out[count] = entry->address;
		net_set_port(&out[count++], port);
	}
	return count;
}

struct hosts *hosts_new(const char *hosts_path, const char *nsswitch_path)
{
	struct hosts *hosts = xzalloc(sizeof(*hosts));

	hosts->table.path = hosts_path;
	hosts->nsswitch.path = nsswitch_path;
	return hosts;
}

void hosts_free(struct hosts *hosts)
{
	if (!hosts)
		return;
	hosts_clear(hosts);
	free(hosts->entries);
	free(hosts);
}
