# SPDX-License-Identifier: GPL-2.0-only OR MIT
# libkmetric-mpi.so, the MPI profile, and the programs that test and time it. They are built where
# MPICC is found, and serve that MPI alone.

MPICC ?= mpicc
MPIFC ?= mpifort
MPI_DIR := user/lib/plugins/mpi
MPI_SRCS := $(wildcard $(MPI_DIR)/*.c)
MPI_PROGRAM_SRCS := $(wildcard tests/mpi/*.c)

ifneq ($(shell command -v $(MPICC)),)
MPI_FLAGS := $(shell $(MPICC) -show)
MPI_LIBS := $(filter -L% -l% -Wl%,$(MPI_FLAGS))
# Only Open MPI knows this option, and needs the Fortran half.
MPI_FORTRAN_LIBS := $(filter -lmpi_mpifh -lmpi_usempif08,$(shell $(MPIFC) --showme:link 2>/dev/null))
ifneq ($(words $(MPI_FORTRAN_LIBS)),2)
MPI_SRCS := $(filter-out %/fortran_calls.c,$(MPI_SRCS))
endif

all: $(B)/lib/libkmetric-mpi.so
test-tools: $(MPI_PROGRAM_SRCS:%.c=$(B)/%)

$(foreach kind,obj tidy,$(B)/$(kind)/$(MPI_DIR)/% $(B)/$(kind)/tests/mpi/%): \
	ALL_CPPFLAGS += $(patsubst -I%,-isystem %,$(filter -I%,$(MPI_FLAGS)))

$(B)/lib/libkmetric-mpi.so: $(call objects,$(MPI_SRCS)) $(B)/obj/libkmetric.o \
		$(MPI_DIR)/libkmetric-mpi.map
	$(call say,LD)
	@mkdir -p $(@D)
	$(Q)$(CC) -shared $(ALL_LDFLAGS) -o $@ $(filter %.o,$^) $(MPI_FORTRAN_LIBS) $(MPI_LIBS) \
		-Wl,-soname,$(@F),--version-script,$(filter %.map,$^),-z,defs

$(MPI_PROGRAM_SRCS:%.c=$(B)/%): $(B)/%: $(B)/obj/%.o
	$(call link,$(MPI_LIBS))
endif
