# SPDX-License-Identifier: GPL-2.0-only OR MIT

all: $(B)/lib/kmetric/verbs.so
$(B)/lib/kmetric/verbs.so: $(B)/obj/user/lib/plugins/verbs.o
	$(call link,-shared -Xlinker -zdefs)
