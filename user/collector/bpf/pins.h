/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Files in /sys/fs/bpf/kmetric/SET, which keep a probe counting while the collector restarts. One
 * collector at a time has them. Others, and any where bpffs is not mounted, do without.
 */
#ifndef KMETRIC_COLLECTOR_BPF_PINS_H
#define KMETRIC_COLLECTOR_BPF_PINS_H

#include "lib/util.h"

#define PIN_PATH_SIZE 160

/* Makes the set's folder. Returns false if this collector cannot pin. */
bool pins_prepare(const char *set);
/* Where version @version of the set's object has its map or link number @index. */
void pin_path(char path[PIN_PATH_SIZE], const char *set, u64 version, const char *what, u32 index);
void pins_remove(const char *set);
/* Removes what an earlier collector left of the sets that are not @wanted. */
void pins_sweep(bool (*wanted)(const char *set, void *arg), void *arg);

#endif
