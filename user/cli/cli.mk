# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Commands that are programs of their own, which kmetric runs: see external.c.

all: $(B)/bin/kmetric-top $(B)/bin/kmetric-report $(B)/bin/kmetric-import

$(B)/bin/kmetric-top: $(B)/obj/user/cli/top/main.o $(addprefix $(B)/obj/,cli.a store.a lib.a)
	$(call link,-lncursesw -ltinfo)

$(B)/bin/kmetric-report: $(B)/obj/user/cli/report/main.o $(addprefix $(B)/obj/,cli.a store.a lib.a)
	$(link)

$(B)/bin/kmetric-import: $(B)/obj/user/cli/import/main.o $(addprefix $(B)/obj/,cli.a store.a lib.a)
	$(call link,-lcsv -lz)
