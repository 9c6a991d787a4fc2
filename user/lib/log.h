/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Lines on stderr, from any thread. Control characters in them are shown, not obeyed. */
#ifndef KMETRIC_LIB_LOG_H
#define KMETRIC_LIB_LOG_H

#include "lib/util.h"

/* A place that peers or faults can make busy logs this many lines a period, then counts. */
#define LOG_BURST    5
#define LOG_PERIOD_S 30

struct log_limit {
	u64 period_start;
	u32 nr_logged;
	u32 nr_dropped;
};

PRINTF_LIKE(3) void log_line(struct log_limit *limit, const char *level, const char *format, ...);

#define log_info(...)  log_line(NULL, "", __VA_ARGS__)
#define log_warn(...)  log_line(NULL, "warning: ", __VA_ARGS__)
#define log_error(...) log_line(NULL, "error: ", __VA_ARGS__)

#define log_limited(level, ...)                        \
	do {                                           \
		static struct log_limit limit_;        \
		log_line(&limit_, level, __VA_ARGS__); \
	} while (0)
#define log_info_limited(...) log_limited("", __VA_ARGS__)
#define log_warn_limited(...) log_limited("warning: ", __VA_ARGS__)

#endif
