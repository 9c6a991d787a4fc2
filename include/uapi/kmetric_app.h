/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * How an application hands a set to the collector. libkmetric does all this: see
 * kmetric_publish(3).
 *
 * THE MEMORY
 *
 * The application makes a memfd of at most KMETRIC_APP_MAX_SIZE bytes, with every page allocated:
 *
 *	struct kmetric_app_header | struct kmetric_metric_desc[nr_metrics] | rows[max_rows]
 *
 * A row is laid out as in a sample (kmetric_region.h), and has only numbers. The application maps
 * the file, and then seals it with F_SEAL_SHRINK, F_SEAL_GROW and F_SEAL_FUTURE_WRITE, so that no
 * page can be taken from under the collector.
 *
 * Only the application writes. It stores a value as one aligned 64-bit word, at any time. It
 * fills a new row before it raises nr_rows (release), and rows never go away.
 *
 * The collector reads the header and the metrics once, and a label when its row first appears.
 * Later changes to them have no effect. On its ticks it copies the values, word by word.
 *
 * THE SOCKET
 *
 * It is a UNIX stream socket, at the path of the collector's region plus KMETRIC_APP_SOCKET_SUFFIX.
 * A connection carries one set. The application sends one byte with the memfd (SCM_RIGHTS), and
 * gets one struct kmetric_app_reply. The set's uid and job are those of the process that connected,
 * which should wait for the reply: the job of one that has already gone is unknown.
 *
 * When the connection closes, or brings anything more, the collector takes a last sample and ends
 * the set. The same memfd may be passed again, and is then a new set.
 */
#ifndef _UAPI_KMETRIC_APP_H
#define _UAPI_KMETRIC_APP_H

#include "kmetric_region.h"

#define KMETRIC_APP_MAGIC 0x5050415254454d4bULL /* "KMETRAPP" */

/*
 * The collector refuses a version that it does not know, and reserved fields that are not zero.
 *
 * 1: the first.
 */
#define KMETRIC_APP_VERSION 1

#define KMETRIC_APP_SOCKET_SUFFIX ".apps"

/* The collector puts this before the set's name. No sampler's name can start with it. */
#define KMETRIC_APP_PREFIX "app:"

#define KMETRIC_APP_NAME_SIZE	48
#define KMETRIC_APP_LABEL_SIZE	48
#define KMETRIC_APP_MAX_METRICS 1024
#define KMETRIC_APP_MAX_VALUES	16384 /* nr_metrics * max_rows */
#define KMETRIC_APP_MAX_SIZE	(2U << 20)

struct kmetric_app_header {
	__u64 magic;
	__u32 version;
	__u32 nr_metrics;
	__u32 label_size; /* KMETRIC_APP_LABEL_SIZE, or 0 for one row without a label */
	__u32 max_rows;
	__u32 every;   /* sample on every Nth of the collector's ticks; from 1 */
	__u32 nr_rows; /* only grows */
	__u64 reserved[6];
	char name[KMETRIC_APP_NAME_SIZE]; /* letters, digits, "_", "." and "-"; NUL-terminated */
};

struct kmetric_app_reply {
	__s32 error;	/* 0, or a negative errno */
	char text[252]; /* the reason for an error; NUL-terminated */
};

#ifndef __cplusplus
_Static_assert(sizeof(struct kmetric_app_header) == 128, "ABI");
_Static_assert(__builtin_offsetof(struct kmetric_app_header, name) == 80, "ABI");
_Static_assert(sizeof(struct kmetric_app_reply) == 256, "ABI");
#endif

#endif
