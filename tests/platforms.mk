# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Tests on what the host's Debian does not offer, each in a chroot of its own. They need root.

.PHONY: test-newest-kernel newest-kernel-in-chroot test-arm64 arm64-in-chroot

# The guest tests of the module, BPF and RDMA, on the newest kernel of Debian's backports.
test-newest-kernel:
	scripts/chroot-run newest make newest-kernel-in-chroot

newest-kernel-in-chroot:
	scripts/setup build guests
	$(MAKE) $(JOBS) test-tools
	CI=true KMETRIC_KERNELS=newest $(PYTEST) \
		$(addprefix tests/guest/,test_module.py test_bpf.py test_rdma.py)

# Cross-compiles everything. Runs the unit tests and the daemons under qemu-user, but not the module.
test-arm64:
	scripts/chroot-run arm64 make arm64-in-chroot

arm64-in-chroot:
	dpkg --add-architecture arm64
	scripts/setup arm64
	$(MAKE) $(JOBS) CROSS_COMPILE=aarch64-linux-gnu- EMULATOR=qemu-aarch64 all run-unit
	for kernel in /usr/src/linux-headers-*-arm64; do scripts/kmod-build $$kernel || exit; done
	tests/emulated.sh qemu-aarch64 $(B)/bin
