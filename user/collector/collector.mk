# SPDX-License-Identifier: GPL-2.0-only OR MIT

# Plugins call the functions of <uapi/kmetric_sampler.h> in the program itself.
$(B)/bin/kmetric-collector: private ALL_LDFLAGS += -Wl,--export-dynamic
