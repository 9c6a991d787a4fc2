// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static char folder[] = "/dev/shm/kmetric-fuzz.XXXXXX";

const char *fuzz_folder(void)
{
	return folder;
}

const char *fuzz_write(const char *name, const void *data, size_t size)
{
	static char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	for (char *slash = path + sizeof(folder);
	     access(path, F_OK) && (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = 0;
		mkdir(path, 0700);
	}
	fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	require(fd >= 0 && write(fd, data, size) == (ssize_t)size && !ftruncate(fd, size));
	close(fd);
	return path;
}

void fuzz_seed(const void *data, size_t size)
{
	static u32 count;
	char *path = xasprintf("%s/seed-%u", getenv("FUZZ_SEEDS"), count++);
	FILE *file = fopen(path, "we");

	require(file && fwrite(data, 1, size, file) == size && !fclose(file));
	free(path);
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

static void remove_folder(void)
{
	nftw(folder, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	(void)argc, (void)argv;
	require(mkdtemp(folder));
	atexit(remove_folder);
	setenv("KMETRIC_RUNTIME_DIR", folder, 1);
	if (getenv("FUZZ_SEEDS"))
		fuzz_seeds();
	return 0;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	fuzz_one((struct input){ data, size });
	return 0;
}
