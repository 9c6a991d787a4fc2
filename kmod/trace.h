/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The tracepoint on which BPF programs read what the module cannot. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM kmetric

#if !defined(KMETRIC_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define KMETRIC_TRACE_H

#include <linux/tracepoint.h>

/* clang-format off */
TRACE_EVENT(kmetric_tick,
	    TP_PROTO(u64 tick_ns, u64 nr_cpus, u64 page_size),
	    TP_ARGS(tick_ns, nr_cpus, page_size),
	    TP_STRUCT__entry(__field(u64, tick_ns)),
	    TP_fast_assign(__entry->tick_ns = tick_ns;),
	    TP_printk("tick_ns=%llu", __entry->tick_ns));
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
