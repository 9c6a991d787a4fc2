/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Readiness, as sd_notify(3) specifies it. libsystemd would add half a dozen libraries to a node. */
#ifndef KMETRIC_LIB_NOTIFY_H
#define KMETRIC_LIB_NOTIFY_H

/* Tells the service manager, if one started this process, that it now answers. */
void notify_ready(void);

#endif
