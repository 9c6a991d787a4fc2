// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/log.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

#include "lib/clock.h"
#include "lib/text.h"

static pthread_mutex_t limit_lock = PTHREAD_MUTEX_INITIALIZER;

/* Returns whether a line may be logged now, and how many were dropped before it. */
static bool log_admit(struct log_limit *limit, u32 *nr_dropped)
{
	u64 now = clock_mono();
	bool admit;

	pthread_mutex_lock(&limit_lock);
	if (!limit->nr_logged || now - limit->period_start >= LOG_PERIOD_S * NSEC_PER_SEC) {
		*nr_dropped = limit->nr_dropped;
		*limit = (struct log_limit){ .period_start = now };
	}
	admit = limit->nr_logged < LOG_BURST;
	if (admit)
		limit->nr_logged++;
	else
		limit->nr_dropped++;
	pthread_mutex_unlock(&limit_lock);
	return admit;
}

void log_line(struct log_limit *limit, const char *level, const char *format, ...)
{
	char raw[1024], safe[2048], dropped[64] = "";
	u32 nr_dropped = 0;
	va_list args;

	if (limit && !log_admit(limit, &nr_dropped))
		return;
	va_start(args, format);
	vsnprintf(raw, sizeof(raw), format, args);
	va_end(args);
	if (nr_dropped)
		snprintf(dropped, sizeof(dropped), " (after %u more like it)", nr_dropped);
	fprintf(stderr, "%s: %s%s%s\n", program_invocation_short_name, level,
		text_printable(safe, sizeof(safe), raw, sizeof(raw)), dropped);
}
