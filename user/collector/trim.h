/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef KMETRIC_COLLECTOR_TRIM_H
#define KMETRIC_COLLECTOR_TRIM_H

/* Lets go of the free heap, and of the libraries' code, which comes back as it is needed. */
void trim_memory(void);

#endif
