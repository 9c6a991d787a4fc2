# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The man pages, and bash completion.

# After a change to a program's options, brings its man page up to date.
.PHONY: man
man: all
	@for page in Documentation/man/*.[18]; do \
		scripts/man-refresh $(B)/bin $$page >$(B)/page && cp $(B)/page $$page || exit; \
	done

# bash-completion looks for a file that is named after the command.
installed_files += $(foreach name,$(notdir $(PROGRAMS)), \
	scripts/completion.bash:share/bash-completion/completions/$(name))
