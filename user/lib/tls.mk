# SPDX-License-Identifier: GPL-2.0-only OR MIT

all: $(B)/lib/kmetric/tls.so
$(B)/lib/kmetric/tls.so: $(B)/obj/user/lib/plugins/tls.o
	$(call link,-shared -Xlinker -zdefs -levent_openssl -lssl -lcrypto)
