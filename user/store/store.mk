# SPDX-License-Identifier: GPL-2.0-only OR MIT

$(B)/bench/store_%: $(B)/obj/tests/bench/store_%.o $(B)/obj/store.a $(B)/obj/lib.a
	$(link)

test-tools: $(B)/bench/store_ingest
