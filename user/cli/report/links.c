// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* kmetric report links: how busy the fabric's ports are over time, and how long they stall. */
#include <uapi/kmetric_region.h>
#include <uthash.h>

#include "cli/report/grid.h"
#include "cli/report/human.h"
#include "cli/report/sweep.h"
#include "cli/report/tally.h"
#include "store/sqlite/statement.h"

#define MAX_BINS	  500
#define PORT_STATE_ACTIVE 4
#define BYTES_PER_GIGABIT 125e6
#define WAIT_UNIT	  "ticks/s"
#define PANEL_HEIGHT	  370

/* The first that has samples is the default. Switches see every link, and nodes only their own. */
static const char *const port_sets[] = { "switchport", "infiniband" };

enum {
	VALUE_SENT,
	VALUE_RECEIVED,
	VALUE_WAIT,
	VALUE_RATE,
	VALUE_STATE,
	NR_VALUES
};

static const char *const port_metrics[NR_VALUES] = { "port_xmit_data", "port_rcv_data",
						     "port_xmit_wait", "rate", "state" };

/* Gives a row if the set names each port's switch and peer. */
#define WITH_PEERS                                                               \
	"FROM metrics WHERE set_name = ? AND column_name IN ('switch', 'peer') " \
	"GROUP BY set_name HAVING count(*) = 2"

enum {
	ROW_MAX,
	ROW_MEAN,
	ROW_WAIT_MAX,
	ROW_WAIT_MEAN,
	NR_ROWS
};

struct port {
	struct tally use, wait;
	double rate;
	UT_hash_handle hh;
	u32 node;
	char instance[]; /* with the node, the key */
};

struct links {
	struct report *report;
	struct sweep sweep;
	struct port *by_key;
	struct port **ports;
	u32 nr_ports, capacity;
	struct tally use, wait;
	struct grid grid;
};

static struct port *find_port(struct links *links, const struct sweep_row *row)
{
	size_t length = strnlen(row->instance, KMETRIC_MAX_LABEL_SIZE);
	char key[sizeof(u32) + KMETRIC_MAX_LABEL_SIZE];
	size_t size = sizeof(u32) + length;
	struct port *port;
	u32 hash;

	memcpy(mempcpy(key, &row->node, sizeof(u32)), row->instance, length);
	hash = XXH3_64bits(key, size);
	HASH_FIND_BYHASHVALUE(hh, links->by_key, key, size, hash, port);
	if (port)
		return port;
	port = xzalloc(sizeof(*port) + length + 1);
	port->node = row->node;
	memcpy(port->instance, row->instance, length);
	HASH_ADD_BYHASHVALUE(hh, links->by_key, node, size, hash, port);
	links->ports = xgrow(links->ports, &links->capacity, links->nr_ports + 1, sizeof(port));
	links->ports[links->nr_ports++] = port;
	return port;
}

static void take_port(const struct sweep_row *row, void *context)
{
	struct links *links = context;
	double rate = row->values[VALUE_RATE], wait = row->values[VALUE_WAIT];
	double use = 100 * fmax(row->values[VALUE_SENT], row->values[VALUE_RECEIVED]) /
		     (rate * BYTES_PER_GIGABIT);
	struct port *port;

	if (!isfinite(use) ||
	    (!isnan(row->values[VALUE_STATE]) && row->values[VALUE_STATE] != PORT_STATE_ACTIVE))
		return;
	port = find_port(links, row);
	port->rate = rate;
	tally_add(&port->use, use, row->seconds, row->time);
	tally_add(&port->wait, wait, row->seconds, row->time);
	tally_add(&links->use, use, row->seconds, row->time);
	tally_add(&links->wait, wait, row->seconds, row->time);
	grid_add(&links->grid, ROW_MAX, GRID_MAX, row->time, use);
	grid_add(&links->grid, ROW_MEAN, GRID_MEAN, row->time, use);
	grid_add(&links->grid, ROW_WAIT_MAX, GRID_MAX, row->time, wait);
	grid_add(&links->grid, ROW_WAIT_MEAN, GRID_MEAN, row->time, wait);
}

/* Returns whether the set has ports with counters and a rate. */
static bool prepare_sweep(struct links *links, const char *set)
{
	struct report *report = links->report;
	struct scan_query *query = &links->sweep.query;
	struct metric_source source;

	if (!lookup_metric(report, set, port_metrics[VALUE_SENT], &source) || !source.is_counter ||
	    !source.has_instances)
		return false;
	links->sweep = sweep_of_metric(report, &source);
	links->sweep.fold = SWEEP_EACH_ROW;
	if (report->options.instance)
		query->where = lookup_instances(report, report->options.instance);
	for (query->nr_metrics = 1; query->nr_metrics < NR_VALUES; query->nr_metrics++)
		if (lookup_metric(report, set, port_metrics[query->nr_metrics], &source))
			query->metrics[query->nr_metrics] = source.query.metrics[0];
	return query->metrics[VALUE_RATE].name;
}

static int choose_set(struct links *links, struct error *error)
{
	struct report *report = links->report;
	const char *const *sets = report->subject ? &report->subject : port_sets;
	const char *found = NULL;

	for (size_t i = 0; i < (report->subject ? 1 : ARRAY_SIZE(port_sets)); i++) {
		if (!prepare_sweep(links, sets[i]))
			continue;
		if (sweep_narrow(report, &links->sweep))
			return 0;
		found = sets[i];
	}
	if (found)
		return sweep_refuse_empty(report, &links->sweep, found, error);
	return error_set(error, -ENOENT, "%s has no set %s with ports' port_xmit_data and rate",
			 report->options.db, report->subject ?: "switchport or infiniband");
}

static double peak_use_of(u32 index, const void *ports)
{
	return ((struct port *const *)ports)[index]->use.peak;
}

static double mean_wait_of(u32 index, const void *ports)
{
	return fmax(tally_mean(&((struct port *const *)ports)[index]->wait), 0);
}

/* Adds two cells: the switch that the port is in, and what was at its other end at its peak. */
static void add_peers(struct report *report, struct result_table *table, const char *set,
		      const struct port *port)
{
	double time = port->use.peak_time;
	bool found = false;

	for (u32 i = report->archive.count; !found && i--;) {
		const struct archive_file *file = &report->archive.files[i];
		struct db *db = archive_overlaps(file, time, time) ?
					archive_borrow(&report->archive, file) :
					NULL;
		sqlite3_stmt *views, *stmt;

		if (!db)
			continue;
		views = db_query(db, 0, "SELECT view_name " WITH_PEERS, DB_TEXT(set));
		while (db_next(db, views)) {
			const struct db_value *keys =
				DB_VALUES(DB_REAL(time), DB_TEXT(report->roster.names[port->node]),
					  DB_TEXT(port->instance));

			stmt = statement_prepare(
				db, sqlite3_mprintf("SELECT switch, peer FROM \"%w\" "
						    "WHERE time = ? AND node = ? AND instance = ?",
						    db_column_text(views, 0)));
			for (int key = 0; stmt && keys[key].type != DB_END; key++)
				statement_bind(stmt, key + 1, &keys[key]);
			found = db_next(db, stmt);
			for (int column = 0; found && column < 2; column++)
				result_add(&report->result, table,
					   CELL_TEXT((const char *)sqlite3_column_text(stmt,
										       column)));
			sqlite3_finalize(stmt);
		}
		archive_return(&report->archive, db);
	}
	if (!found)
		result_add(&report->result, table, CELL_NONE, CELL_NONE);
}

static void add_ports(struct links *links, const char *name, const char *title, tally_key_fn *key)
{
	struct report *report = links->report;
	struct result *result = &report->result;
	const char *set = links->sweep.query.set;
	bool has_peers = db_run(report->db, 0, "SELECT 1 " WITH_PEERS, DB_TEXT(set));
	struct result_table *table = result_table(
		result, name, title,
		result_keep(result, "node port %s rate peak peak_time mean peak_wait mean_wait",
			    has_peers ? "switch peer" : ""));
	u32 *order = xzalloc(links->nr_ports * sizeof(*order)), count = 0;

	for (u32 i = 0; i < links->nr_ports; i++)
		if (key == peak_use_of || key(i, links->ports) > 0)
			order[count++] = i;
	tally_rank(order, count, key, links->ports);
	for (u32 i = 0; i < report_top(report, count); i++) {
		const struct port *port = links->ports[order[i]];

		result_add(result, table, CELL_TEXT(report->roster.names[port->node]),
			   CELL_TEXT(port->instance));
		if (has_peers)
			add_peers(report, table, set, port);
		result_add(result, table, CELL_NUMBER(port->rate, "Gb/s"),
			   CELL_NUMBER(port->use.peak, "%"), CELL_TIME(port->use.peak_time),
			   CELL_NUMBER(tally_mean(&port->use), "%"),
			   CELL_NUMBER(tally_peak(&port->wait), WAIT_UNIT),
			   CELL_NUMBER(tally_mean(&port->wait), WAIT_UNIT));
	}
	free(order);
}

static void add_series(struct links *links)
{
	struct result *result = &links->report->result;
	struct result_table *table = result_detail(result, "series", "All ports over time",
						   "time max mean max_wait mean_wait");

	for (u32 bin = 0; table && bin < links->grid.bins.count; bin++) {
		result_add(result, table, CELL_TIME(grid_time(&links->grid.bins, bin)));
		for (u32 row = 0; row < NR_ROWS; row++)
			result_add(result, table,
				   CELL_NUMBER(grid_row(&links->grid, row)[bin],
					       row < ROW_WAIT_MAX ? "%" : WAIT_UNIT));
	}
}

static void add_facts(struct links *links)
{
	struct result *result = &links->report->result;
	double highest_mean = NAN;
	u32 nr_over_half = 0;

	for (u32 bin = 0; bin < links->grid.bins.count; bin++)
		highest_mean = fmax(highest_mean, grid_row(&links->grid, ROW_MEAN)[bin]);
	for (u32 i = 0; i < links->nr_ports; i++)
		nr_over_half += links->ports[i]->use.peak > 50;
	result_fact(result, "set", CELL_TEXT(links->sweep.query.set));
	sweep_describe(links->report, links->sweep.first, links->sweep.last, NULL);
	result_fact(result, "ports", CELL_INTEGER(links->nr_ports));
	result_fact(result, "ports_ever_over_half", CELL_INTEGER(nr_over_half));
	result_fact(result, "peak_utilisation", CELL_NUMBER(links->use.peak, "%"));
	result_fact(result, "mean_utilisation", CELL_NUMBER(tally_mean(&links->use), "%"));
	result_fact(result, "highest_mean", CELL_NUMBER(highest_mean, "%"));
	result_fact(result, "peak_wait", CELL_NUMBER(tally_peak(&links->wait), WAIT_UNIT));
	result_fact(result, "mean_wait", CELL_NUMBER(tally_mean(&links->wait), WAIT_UNIT));
	if (!links->wait.weight)
		result_note(result, "No stalls are known: %s has no values of port_xmit_wait.",
			    links->sweep.query.set);
}

static void draw_panel(struct links *links, struct plot *plot, u32 row, const char *title,
		       double divisor)
{
	double east = plot_time_axis(plot, links->sweep.first - links->sweep.interval / 2,
				     links->sweep.last + links->sweep.interval / 2, 10);

	plot_frame(plot, 90, 60 + row / 2 * PANEL_HEIGHT, 1070, PANEL_HEIGHT - 120);
	plot_command(plot, "set title %s font ',14' offset 0, 0.8",
		     plot_text(plot, "%s of %u port%s (%s)", title, links->nr_ports,
			       links->nr_ports == 1 ? "" : "s", links->sweep.query.set));
	plot_command(plot,
		     "plot %s using 1:2 with lines linetype 2 linewidth 1.5 title 'maximum', "
		     "%s using 1:2 with lines linetype 1 linewidth 2 title 'mean'",
		     grid_line(&links->grid, row, plot, east, divisor),
		     grid_line(&links->grid, row + 1, plot, east, divisor));
}

static void draw(struct links *links, struct plot *plot)
{
	double divisor;

	grid_bridge(&links->grid);
	plot_begin(plot, 1200, (links->wait.weight ? 2 : 1) * PANEL_HEIGHT);
	plot_command(plot, "set multiplot; " PLOT_KEY_ABOVE);
	plot_command(plot, "set yrange [0:%f]; set ylabel 'Share of the link rate (%%)'",
		     MAX(links->use.peak, 100));
	draw_panel(links, plot, ROW_MAX, "Utilisation", 1);
	if (links->wait.weight) {
		divisor = plot_unit(plot, "y", "Waiting to transmit", WAIT_UNIT, links->wait.peak);
		plot_command(plot, "set yrange [0:%.17g]", 1.05 * links->wait.peak / divisor ?: 1);
		draw_panel(links, plot, ROW_WAIT_MAX, "Stalls", divisor);
	}
	plot_command(plot, "unset multiplot");
}

int report_links(struct report *report, struct error *error)
{
	struct links links = { .report = report };
	struct sweep *sweep = &links.sweep;
	int err = choose_set(&links, error);

	if (err)
		return err;
	grid_init(&links.grid, grid_bins(sweep->first, sweep->last, sweep->interval, MAX_BINS),
		  NR_ROWS);
	sweep_run(report, sweep, take_port, &links);
	if (links.nr_ports) {
		report->result.title = "Link utilisation";
		add_facts(&links);
		add_ports(&links, "busiest", "The busiest ports", peak_use_of);
		add_ports(&links, "stalled", "The ports that waited most to transmit",
			  mean_wait_of);
		add_series(&links);
		if (report->plot)
			draw(&links, report->plot);
	} else {
		err = error_set(error, -ENODATA, "no port in %s is active and has a rate",
				sweep->query.set);
	}
	HASH_CLEAR(hh, links.by_key);
	for (u32 i = 0; i < links.nr_ports; i++)
		free(links.ports[i]);
	free(links.ports);
	grid_free(&links.grid);
	return err;
}
