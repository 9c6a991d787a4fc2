// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A site's own BPF object as a sampler: a section with "bpf = FILE". */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/bpf/probe_sampler.h"
#include "collector/samplers.h"
#include "lib/xalloc.h"

#define MAX_OBJECT_SIZE (64 << 20)

static int read_object(int fd, const char *path, void **elf, size_t *size, struct error *error)
{
	struct stat status;

	if (fstat(fd, &status))
		return error_errno(error, "cannot read %s", path);
	if (!S_ISREG(status.st_mode) || !status.st_size || status.st_size > MAX_OBJECT_SIZE)
		return error_set(error, -EINVAL, "%s is not a file of 1 byte to %d MiB", path,
				 MAX_OBJECT_SIZE >> 20);
	*size = status.st_size;
	*elf = xzalloc(*size);
	if (read(fd, *elf, *size) != status.st_size)
		return error_set(error, -EIO, "cannot read all of %s", path);
	return 0;
}

/* Starts the object or, with no @set, only checks it. */
static int site_start(struct sampler *sampler, struct mset *set)
{
	const char *path = sampler_option(sampler, "bpf");
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), err;
	struct error error;
	void *elf = NULL;
	size_t size = 0;

	if (fd < 0)
		return sampler_fail(sampler, -errno, "cannot open %s: %m", path);
	err = read_object(fd, path, &elf, &size, &error);
	close(fd);
	if (err)
		sampler_note(sampler, "%s", error.text);
	else if (set)
		err = probe_sampler_start(sampler, set, elf, size);
	else if (probe_check(elf, size, &error))
		err = sampler_fail(sampler, -EINVAL, "%s: %s", path, error.text);
	free(elf);
	return err;
}

static int site_check(struct sampler *sampler)
{
	return site_start(sampler, NULL);
}

static const struct sampler_option site_options[] = {
	{ "bpf", "the BPF object that is this sampler" },
	{ 0 },
};

const struct sampler_ops site_probe = {
	PROBE_SAMPLER_OPS,	 .name = "bpf",	      .origin = "a site's own BPF object",
	.options = site_options, .check = site_check, .start = site_start,
};
