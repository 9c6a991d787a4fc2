// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/key.h"

#include <fcntl.h>
#include <sodium.h>
#include <sys/stat.h>
#include <unistd.h>

static int key_read(struct key *key, int fd, const char *path, struct error *error)
{
	char text[256];
	const char *start = text;
	struct stat st;
	ssize_t length;
	size_t size;
	int failed;

	if (fstat(fd, &st) || (length = read(fd, text, sizeof(text))) < 0)
		return error_errno(error, "cannot read key file %s", path);
	if (length >= 3 && !memcmp(text, "\xef\xbb\xbf", 3))
		start += 3;
	failed = sodium_hex2bin(key->bytes, sizeof(key->bytes), start, text + length - start,
				" \t\r\n", &size, NULL);
	sodium_memzero(text, sizeof(text));
	if (failed || size != sizeof(key->bytes))
		return error_set(error, -EINVAL,
				 "key file %s is not 64 hex digits: make one with kmetric keygen",
				 path);
	if (st.st_mode & (S_IROTH | S_IWOTH | S_IWGRP))
		return error_set(
			error, -EPERM,
			"key file %s is open to other users (mode %03o): run chmod 600 on it", path,
			st.st_mode & 0777);
	return 0;
}

int key_load(struct key *key, const char *path, struct error *error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	int err;

	if (fd < 0)
		return error_errno(error, "cannot open key file %s", path);
	err = key_read(key, fd, path, error);
	close(fd);
	return err;
}

int key_generate(const char *path, struct error *error)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	struct key key;
	char text[sizeof(key.bytes) * 2 + 1];
	int err = 0;

	if (fd < 0)
		return error_errno(error, "cannot create key file %s", path);
	randombytes_buf(key.bytes, sizeof(key.bytes));
	sodium_bin2hex(text, sizeof(text), key.bytes, sizeof(key.bytes));
	text[sizeof(text) - 1] = '\n';
	errno = ENOSPC; /* what a short write means */
	if (write(fd, text, sizeof(text)) != sizeof(text) || fsync(fd)) {
		err = error_errno(error, "cannot write key file %s", path);
		unlink(path);
	}
	close(fd);
	return err;
}
