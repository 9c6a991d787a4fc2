/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The switches of an InfiniBand subnet and their ports, as they were last discovered. */
#ifndef KMETRIC_SWITCHPORT_FABRIC_H
#define KMETRIC_SWITCHPORT_FABRIC_H

#include <infiniband/ibnetdisc.h>
#include <metrics/switchport.h>

#include "lib/util.h"

/* Of PortInfo's PortState. */
#define PORT_DOWN 1

struct fabric_port {
	char label[SWITCHPORT_LABEL_SIZE];
	char peer[KMETRIC_TEXT_SIZE + 1];
	u32 state; /* 0 if unknown */
	double rate;
	u64 nr_downs; /* plus one, as last read; 0 before that */
};

struct fabric_switch {
	u64 guid;
	char name[IB_SMP_DATA_SIZE + 1];
	u16 lid; /* 0 if it has none, or was not found again */
	u64 seen_ns;
	u32 nr_ports;
	struct fabric_port *ports; /* from port 1 on */

	/* The sampler's. */
	bool is_silent;
	bool was_silent;
	bool knows_abilities;
	u32 abilities;
	u32 abilities2;
};

/* Starts as zeros. */
struct fabric {
	struct fabric_switch *switches; /* by GUID */
	u32 count;
};

/* Switches that are no longer found stay for a while, with no LID. Changes nothing on failure. */
int fabric_discover(struct fabric *fabric, char *device, int port, ibnd_config_t *config);
void fabric_free(struct fabric *fabric);

#endif
