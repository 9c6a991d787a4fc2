# SPDX-License-Identifier: GPL-2.0-only OR MIT

$(B)/bin/kmetric-aggregator: private LIBS += -levent_extra
