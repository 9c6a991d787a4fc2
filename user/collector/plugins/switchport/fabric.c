// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/plugins/switchport/fabric.h"

#include <inttypes.h>

#include "lib/clock.h"
#include "lib/xalloc.h"

#define KEEP_LOST_NS (3600 * NSEC_PER_SEC)
/* Of PortInfo's CapabilityMask, which for a switch is that of port 0. */
#define HAS_EXTENDED_SPEEDS (1U << 14)

/* Gb/s, as the kernel's file "rate" has them; 0 for a width or a speed that is unknown. */
static double port_rate(ibnd_port_t *port)
{
	static const u8 lanes[32] = { [1] = 1, [2] = 4, [4] = 8, [8] = 12, [16] = 2 };
	static const double first_speeds[16] = { [1] = 2.5, [2] = 5, [4] = 10 };
	static const double extended_speeds[16] = { [1] = 14, [2] = 25, [4] = 50, [8] = 100 };
	u32 width = mad_get_field(port->info, 0, IB_PORT_LINK_WIDTH_ACTIVE_F);
	u32 speed = mad_get_field(port->info, 0, IB_PORT_LINK_SPEED_ACTIVE_F);
	ibnd_port_t *own = port->node->ports[0];
	u32 extended = 0;

	if (!own || width >= ARRAY_SIZE(lanes))
		return 0;
	if (mad_get_field(own->info, 0, IB_PORT_CAPMASK_F) & HAS_EXTENDED_SPEEDS)
		extended = mad_get_field(port->info, 0, IB_PORT_LINK_SPEED_EXT_ACTIVE_F);
	return lanes[width] *
	       (extended ? extended_speeds[extended % 16] : first_speeds[speed % 16]);
}

static void label_format(char *label, u64 guid, u8 number)
{
	snprintf(label, SWITCHPORT_LABEL_SIZE, "0x%016" PRIx64 "/%u", (uint64_t)guid, number);
}

/* Switches often share one description, so a peer that is one goes by the label of its own row. */
static void port_fill(struct fabric_port *port, ibnd_port_t *found)
{
	const ibnd_port_t *peer = found->remoteport;

	port->state = mad_get_field(found->info, 0, IB_PORT_STATE_F);
	if (port->state <= PORT_DOWN)
		return;
	port->rate = port_rate(found);
	if (peer && (peer->node->type == IB_NODE_SWITCH || !peer->node->nodedesc[0]))
		label_format(port->peer, peer->node->guid, peer->portnum);
	else if (peer)
		snprintf(port->peer, sizeof(port->peer), "%.60s/%u", peer->node->nodedesc,
			 (u8)peer->portnum);
}

static struct fabric_switch switch_of(const ibnd_node_t *node)
{
	struct fabric_switch sw = {
		.guid = node->guid,
		.lid = node->smalid,
		.seen_ns = clock_mono(),
		.nr_ports = node->numports,
		.ports = xzalloc((node->numports + 1) * sizeof(*sw.ports)),
	};

	name_copy(sw.name, sizeof(sw.name), node->nodedesc);
	for (u32 i = 0; i < sw.nr_ports; i++) {
		label_format(sw.ports[i].label, sw.guid, i + 1);
		if (node->ports[i + 1])
			port_fill(&sw.ports[i], node->ports[i + 1]);
	}
	return sw;
}

static int switch_by_guid(const void *left, const void *right)
{
	const struct fabric_switch *a = left, *b = right;

	return (a->guid > b->guid) - (a->guid < b->guid);
}

int fabric_discover(struct fabric *fabric, char *device, int port, ibnd_config_t *config)
{
	ibnd_fabric_t *found = ibnd_discover_fabric(device, port, NULL, config);
	struct fabric_switch *switches;
	u32 count = 0, nr_found;

	if (!found)
		return -EIO;
	for (const ibnd_node_t *node = found->switches; node; node = node->type_next)
		count++;
	switches = xrealloc(NULL, count + fabric->count + 1, sizeof(*switches));
	count = 0;
	for (const ibnd_node_t *node = found->switches; node; node = node->type_next)
		switches[count++] = switch_of(node);
	ibnd_destroy_fabric(found);
	nr_found = count;
	qsort(switches, count, sizeof(*switches), switch_by_guid);
	for (u32 i = 0; i < fabric->count; i++) {
		struct fabric_switch *old = &fabric->switches[i];
		struct fabric_switch *new = bsearch(old, switches, nr_found, sizeof(*old),
						    switch_by_guid);

		if (new)
			new->is_silent = old->is_silent;
		if (new || clock_mono() - old->seen_ns > KEEP_LOST_NS) {
			free(old->ports);
			continue;
		}
		/* Its LID may be another's by now. */
		old->lid = 0;
		switches[count++] = *old;
	}
	qsort(switches, count, sizeof(*switches), switch_by_guid);
	free(fabric->switches);
	*fabric = (struct fabric){ switches, count };
	return 0;
}

void fabric_free(struct fabric *fabric)
{
	for (u32 i = 0; i < fabric->count; i++)
		free(fabric->switches[i].ports);
	free(fabric->switches);
}
