// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Publishes a solver's progress.  cc publish.c $(pkg-config --cflags --libs kmetric) */
#include <kmetric.h>
#include <stdio.h>

int main(void)
{
	static const struct kmetric_field fields[] = {
		KMETRIC_FIELD_COUNTER("steps", ""),
		KMETRIC_FIELD_DOUBLE("residual", ""),
	};
	struct kmetric_publication *solver;
	volatile uint64_t *steps;
	volatile double *residual;

	if (kmetric_publish("solver", fields, 2, &solver))
		fprintf(stderr, "not monitored: %s\n", kmetric_last_error());
	kmetric_place_u64(solver, NULL, "steps", &steps);
	kmetric_place_double(solver, NULL, "residual", &residual);

	for (int step = 0; step < 20; step++) {
		*steps += 1;
		*residual = 1.0 / (1 << step);
	}
	return 0;
}
