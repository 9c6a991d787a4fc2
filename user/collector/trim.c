// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/trim.h"

#include <link.h>
#include <malloc.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <unistd.h>

static bool has_patched_code(const struct dl_phdr_info *library)
{
	for (int i = 0; i < library->dlpi_phnum; i++) {
		const ElfW(Dyn) *entry =
			(void *)(library->dlpi_addr + library->dlpi_phdr[i].p_vaddr);

		if (library->dlpi_phdr[i].p_type != PT_DYNAMIC)
			continue;
		for (; entry->d_tag != DT_NULL; entry++)
			if (entry->d_tag == DT_TEXTREL ||
			    (entry->d_tag == DT_FLAGS && entry->d_un.d_val & DF_TEXTREL))
				return true;
	}
	return false;
}

/* Only pages that are the same as the file. The program's own may hold a debugger's breakpoints. */
static int trim_library(struct dl_phdr_info *library, size_t size, void *unused)
{
	size_t page = getpagesize();

	(void)size;
	(void)unused;
	if (library->dlpi_name[0] != '/' || has_patched_code(library))
		return 0;
	for (int i = 0; i < library->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
		size_t start = library->dlpi_addr + segment->p_vaddr;
		size_t end = (start + segment->p_filesz) / page * page;

		start = (start + page - 1) / page * page;
		if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && start < end)
			madvise((void *)start, end - start, MADV_DONTNEED);
	}
	return 0;
}

void trim_memory(void)
{
	malloc_trim(0);
	dl_iterate_phdr(trim_library, NULL);
}
