# SPDX-License-Identifier: GPL-2.0-only OR MIT
# "kmetric top" runs a program of its own, the only one that links ncurses.

all: $(B)/bin/kmetric-top

$(B)/bin/kmetric-top: $(B)/obj/user/cli/top/main.o $(addprefix $(B)/obj/,cli.a lib.a)
	$(call link,-lncursesw -ltinfo)
