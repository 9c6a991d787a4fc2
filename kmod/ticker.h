/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The thread that wakes when a sampler is due. */
#ifndef KMETRIC_TICKER_H
#define KMETRIC_TICKER_H

#include <linux/wait.h>

/* Woken at the end of each tick. */
extern struct wait_queue_head ticker_waiters;

int ticker_init(void);
void ticker_exit(void);

u64 ticker_count(void);
unsigned int ticker_cpu(void);
void ticker_set_job(u64 job_id);

/* These two are safe before ticker_init() and after ticker_exit(), but not under region_lock. */

/* After a change to the parameters' timing, to a sampler's, or to what is due to be freed. */
void ticker_replan(void);
/* After a change to the parameter "cpu". */
void ticker_move(void);

#endif
