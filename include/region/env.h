/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* All that the code in this folder needs from its surroundings, the kernel or libc. */
#ifndef KMETRIC_REGION_ENV_H
#define KMETRIC_REGION_ENV_H

#ifdef __KERNEL__

#include <asm/barrier.h>
#include <linux/errno.h>
#include <linux/math64.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/types.h>
#include <linux/xxhash.h>

#define env_zalloc(size)	  kvzalloc(size, GFP_KERNEL)
#define env_free(ptr)		  kvfree(ptr)
#define env_hash(data, len, seed) xxh64(data, len, seed)
#define env_load(place)		  READ_ONCE(place)
#define env_store(place, value)	  WRITE_ONCE(place, value)
/* smp_wmb() would order stores for CPUs only, and network adapters read the region too. */
#define env_wmb() dma_wmb()
#define env_rmb() smp_rmb()

#else

#include <errno.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s64 s64;

#define env_zalloc(size)	  calloc(1, size)
#define env_free(ptr)		  free(ptr)
#define env_hash(data, len, seed) XXH64(data, len, seed)
#define env_load(place)		  __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define env_store(place, value)	  __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define env_wmb()		  __atomic_thread_fence(__ATOMIC_RELEASE)
#define env_rmb()		  __atomic_thread_fence(__ATOMIC_ACQUIRE)

#endif

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "regions are little-endian and are used in place"
#endif

#endif
