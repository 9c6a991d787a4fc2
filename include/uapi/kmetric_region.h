/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The kmetric region: memory that holds metric sets and their recent samples.
 *
 * The same format is /dev/kmetric on a node, a tmpfs file on a node without the module, and the
 * mirror on an aggregator. All of it is little-endian, and every reference is a byte offset from
 * the region's start.
 *
 *	header | marks[max_rings] | descriptors[max_rings] | schemas and slots, in any order
 *
 * SETS AND RINGS
 *
 * A set is named by (node, name, incarnation). The incarnation is random and lasts as long as
 * the set's generations count on: a reboot or a reload of the module gives a new one. Samples are
 * numbered by generation, from 1. (node, name, incarnation, generation) names a sample for ever,
 * at every level.
 *
 * A ring holds a set's recent samples: generation g is in slot g % nr_slots. A ring's shape never
 * changes. When a set needs other metrics or more rows, its ring is retired and the next one
 * takes meta_generation + 1 and goes on with the next generation. A retired ring stays readable
 * for one span (nr_slots * interval_ns) and is then freed. A mirror's ring can have holes.
 *
 * WHO WRITES
 *
 * The region's owner (the module, else the daemon that made the file) writes the header, the
 * stamps, the descriptors and the schemas. A ring's slots and its head have one writer, the
 * set's sampler. Nobody takes a lock, so a writer that dies blocks no one.
 *
 * READING THE DIRECTORY
 *
 * Entry i, for i < nr_rings, is marks[i] and descriptors[i]. A stamp of 0 means that it is free.
 * Otherwise copy the descriptor, and accept the copy if its checksum holds and its stamp equals
 * the mark's. The stamp changes whenever the descriptor does. Copy the schema, and accept the
 * copy if it hashes to schema_id. Trust nothing: check every offset and size against the region.
 *
 * READING A SAMPLE WITH THE CPU
 *
 *	g = marks[i].head (acquire), or an earlier generation from first_generation on
 *	slot.generation == g? (acquire)
 *	copy what you need
 *	fence (acquire); slot.generation == g and marks[i].stamp unchanged? Then the copy is whole.
 *
 * The writer zeroes slot.generation, fills the slot, stores the generation, then moves the head.
 *
 * READING A SAMPLE BY DMA
 *
 * An RDMA READ promises no order among its bytes. Accept a copy if it has the generation that was
 * expected and its checksum holds.
 *
 * CHECKSUMS are XXH64:
 *
 *	header		from "size" up to "checksum"; seed 0
 *	descriptor	all after "checksum"; seed incarnation
 *	schema_id	the array of metric descriptors; seed label_size
 *	sample		from "tick_ns" to the end of the last row; seed incarnation + generation
 */
#ifndef _UAPI_KMETRIC_REGION_H
#define _UAPI_KMETRIC_REGION_H

#include <linux/types.h>

#define KMETRIC_DEVICE "/dev/kmetric"

#define KMETRIC_MAGIC 0x0043495254454d4bULL /* "KMETRIC\0" */

/*
 * Readers refuse a version that they do not know. Within a version, reserved fields are zero and
 * may gain a meaning that readers can ignore, as may flag bits, sources and kinds.
 *
 * 1: the first.
 */
#define KMETRIC_REGION_VERSION 1

/* Sizes of names, the terminating NUL included. Names are padded with NULs. */
#define KMETRIC_NODE_SIZE   72
#define KMETRIC_SET_SIZE    56
#define KMETRIC_METRIC_SIZE 64
#define KMETRIC_UNIT_SIZE   12
#define KMETRIC_TEXT_SIZE   64

#define KMETRIC_MAX_METRICS	16384
#define KMETRIC_MAX_LABEL_SIZE	256
#define KMETRIC_MAX_SAMPLE_SIZE (16U << 20)
#define KMETRIC_MAX_SLOTS	(1U << 20)
#define KMETRIC_MAX_RINGS	(1U << 20)

/* The owner has left this region for good. A successor may be found under the same path. */
#define KMETRIC_REGION_CLOSED (1U << 0)
/* Its samples were taken elsewhere and arrive when they are pulled, so their age proves nothing. */
#define KMETRIC_REGION_MIRROR (1U << 1)

struct kmetric_region_header {
	__u64 magic;
	__u32 version;
	__u32 flags; /* KMETRIC_REGION_*; changes */

	/* Fixed for the region's life. */
	__u64 size;	    /* a file may be sparse: see "used" */
	__u64 descs_offset; /* the marks follow this header */
	__u32 max_rings;
	__u32 reserved0;
	__u64 reserved1[2];
	__u64 checksum;

	/* These only grow. */
	__u64 generation; /* of the directory: the newest stamp, stored after the entry */
	__u64 used;	  /* no schema or slot ends beyond this offset */
	__u32 nr_rings;	  /* no entry from this index on has ever been in use */
	__u32 reserved2;
	__u64 reserved3[5];
};

/* What changes often about a ring, packed so that one short READ covers every set. */
struct kmetric_mark {
	__u64 stamp; /* the directory's generation at the descriptor's last change; 0: free */
	__u64 head;  /* the newest complete generation; below first_generation if there is none */
};

enum kmetric_source {
	KMETRIC_SOURCE_MODULE = 1,
	KMETRIC_SOURCE_BPF = 2,
	KMETRIC_SOURCE_FILE = 3,
	KMETRIC_SOURCE_APP = 4,
};

/* No sample will follow last_generation in this ring. */
#define KMETRIC_RING_RETIRED (1U << 0)
/* The writer is gone or out of reach. It may come back. */
#define KMETRIC_RING_STALE (1U << 1)
/* An aggregator on the way keeps only the latest samples, so holes are not losses. */
#define KMETRIC_RING_THINNED (1U << 2)
/* Not for other users of the node: kept only in regions that they cannot open. */
#define KMETRIC_RING_PRIVATE (1U << 3)

struct kmetric_ring_desc {
	__u64 checksum;
	__u64 stamp;
	__u64 incarnation;
	__u64 component_id;
	__u64 schema_id;     /* equal for equal schemas, on any node */
	__u64 schema_offset; /* nr_metrics of struct kmetric_metric_desc; rings may share them */
	__u64 slots_offset;  /* nr_slots of slot_size bytes */
	__u64 first_generation;
	__u64 last_generation; /* only if retired */
	__u64 interval_ns;     /* how often the set is sampled now */
	__u32 meta_generation; /* counts the set's rings, from 1 */
	__u32 slot_size;
	__u32 nr_slots;
	__u32 max_rows;
	__u32 nr_metrics;
	__u16 nr_texts;	  /* how many of the metrics are text: always the last ones */
	__u16 label_size; /* a multiple of 8; 0 for a set without instances, which has one row */
	__u32 uid;	  /* of the publisher, for KMETRIC_SOURCE_APP */
	__u16 flags;	  /* KMETRIC_RING_* */
	__u8 source;	  /* enum kmetric_source */
	__u8 reserved0;
	__u64 reserved1[2];
	char node[KMETRIC_NODE_SIZE];
	char name[KMETRIC_SET_SIZE];
};

enum kmetric_type {
	KMETRIC_U64 = 1,
	KMETRIC_S64 = 2,
	KMETRIC_F64 = 3,
	KMETRIC_TEXT = 4,
};

enum kmetric_kind {
	KMETRIC_GAUGE = 1,   /* a level */
	KMETRIC_COUNTER = 2, /* a running total, from which readers derive rates */
};

struct kmetric_metric_desc {
	char name[KMETRIC_METRIC_SIZE];
	char unit[KMETRIC_UNIT_SIZE]; /* empty for a plain count */
	__u8 type;		      /* enum kmetric_type */
	__u8 kind;		      /* enum kmetric_kind */
	__u8 wrap_bits;		      /* a counter that wraps at 2^wrap_bits; 0 means 64 */
	__u8 reserved;
};

/* Nobody is watching for jobs on the node. A job id of 0 means no job, or more than one. */
#define KMETRIC_JOB_UNKNOWN (~0ULL)

/*
 * The start of a slot. nr_rows rows follow, each of:
 *
 *	char label[label_size]			the instance; NUL-padded, and NUL-free if full
 *	__u64 missing[(nr_metrics + 63) / 64]	bit m % 64 of word m / 64: metric m has no value
 *	__u64 numbers[nr_metrics - nr_texts]	unsigned, signed or IEEE 754, by type
 *	char texts[nr_texts][KMETRIC_TEXT_SIZE]	padded like the label
 *
 * A row's position means nothing from one sample to the next: only its label names it. What a
 * missing value holds is unspecified.
 */
struct kmetric_sample {
	__u64 generation; /* 0 while the slot is being written */
	__u64 checksum;
	__u64 tick_ns; /* when it was due, in Unix time: the same on every node */
	__u64 wall_ns; /* when it was taken, in Unix time */
	__u64 mono_ns; /* the same moment on the node's CLOCK_MONOTONIC */
	__u64 job_id;
	__u32 duration_ns; /* how long taking it lasted; saturates */
	__u32 meta_generation;
	__u32 nr_rows;
	__u32 size; /* of this header and the rows */
};

#ifndef __cplusplus
_Static_assert(sizeof(struct kmetric_region_header) == 128, "ABI");
_Static_assert(__builtin_offsetof(struct kmetric_region_header, generation) == 64, "ABI");
_Static_assert(sizeof(struct kmetric_mark) == 16, "ABI");
_Static_assert(sizeof(struct kmetric_ring_desc) == 256, "ABI");
_Static_assert(__builtin_offsetof(struct kmetric_ring_desc, node) == 128, "ABI");
_Static_assert(sizeof(struct kmetric_metric_desc) == 80, "ABI");
_Static_assert(sizeof(struct kmetric_sample) == 64, "ABI");
#endif

#endif
