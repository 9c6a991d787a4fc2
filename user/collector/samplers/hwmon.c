// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <limits.h>
#include <metrics/hwmon.h>
#include <stdio.h>
#include <unistd.h>

#include "collector/samplers.h"
#include "collector/scan.h"
#include "collector/vector.h"

#define NAME_SIZE 64

static const struct sensor_kind {
	const char *prefix;
	u32 metric;
	double divisor;
} kinds[] = {
	{ "temp", HWMON_TEMPERATURE, 1e3 },
	{ "in", HWMON_VOLTAGE, 1e3 },
	{ "curr", HWMON_CURRENT, 1e3 },
	{ "power", HWMON_POWER, 1e6 },
	{ "fan", HWMON_FAN, 1 },
	{ "energy", HWMON_ENERGY, 1 },
};

struct sensor {
	char label[3 * NAME_SIZE];
	const struct sensor_kind *kind;
	struct sampler_file *file;
};

struct hwmon {
	VECTOR(struct sensor) sensors;
};

static const struct sensor_kind *kind_of(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		const char *p = name;

		if (scan_prefix(&p, kinds[i].prefix) && scan_is_digit(*p))
			return &kinds[i];
	}
	return NULL;
}

/* The numbers of hwmon folders change from boot to boot; the driver's and device's names do not. */
static void chip_name(struct sampler *sampler, const char *path, char *out, size_t size)
{
	char link[PATH_MAX], target[PATH_MAX] = "", driver[NAME_SIZE / 2];
	const char *device = "";

	if (!scan_copy_line(driver, sizeof(driver), sampler_read_path(sampler, "%s/name", path)))
		name_copy(driver, sizeof(driver), path_leaf(path));
	snprintf(link, sizeof(link), "%s%s/device", sampler_root(sampler), path);
	if (readlink(link, target, sizeof(target) - 1) > 0)
		device = path_leaf(target);
	if (!device[0] || strstr(device, driver) == device)
		name_copy(out, size, device[0] ? device : driver);
	else
		snprintf(out, size, "%s/%.31s", driver, device);
}

static bool hwmon_has(const struct hwmon *hwmon, const char *label)
{
	vector_each(sensor, &hwmon->sensors)
		if (!strcmp(sensor->label, label))
			return true;
	return false;
}

/* @file is as ".../hwmon2/temp1_input". */
static void hwmon_add(struct sampler *sampler, const char *folder, const char *chip,
		      const char *file)
{
	struct hwmon *hwmon = sampler_state(sampler);
	struct sensor sensor = { .kind = kind_of(path_leaf(file)) };
	char stem[NAME_SIZE / 2], name[NAME_SIZE];

	name_copy(stem, sizeof(stem), path_leaf(file));
	stem[strcspn(stem, "_")] = 0;
	if (!sensor.kind ||
	    (strstr(file, "_average") && *sampler_list(sampler, "%s/%s_input", folder, stem)))
		return;
	if (!scan_copy_line(name, sizeof(name),
			    sampler_read_path(sampler, "%s/%s_label", folder, stem)))
		stpcpy(name, stem);
	/* Reading a core's sensor interrupts that core. The package's one tells the hottest. */
	if (strstr(chip, "coretemp") == chip && strstr(name, "Core ") == name)
		return;
	snprintf(sensor.label, sizeof(sensor.label), "%s/%s", chip, name);
	if (hwmon_has(hwmon, sensor.label))
		snprintf(sensor.label, sizeof(sensor.label), "%s/%s/%.16s.%s", chip, name,
			 path_leaf(folder), stem);
	sensor.file = sampler_file(sampler, SAMPLER_READ_WHOLE, "%s", file);
	*vector_add(&hwmon->sensors) = sensor;
}

static int hwmon_start(struct sampler *sampler, struct mset *set)
{
	struct hwmon *hwmon = sampler_state(sampler);

	(void)set;
	for (char *const *folder = sampler_find(sampler, "sys/class/hwmon/*"); *folder; folder++) {
		char chip[NAME_SIZE];

		chip_name(sampler, *folder, chip, sizeof(chip));
		/* The ACPI power meter keeps its files with its device. */
		for (char *const *file = sampler_find(
			     sampler, "%s/{*_input,power*_average,device/power1_average}", *folder);
		     *file; file++)
			hwmon_add(sampler, *folder, chip, *file);
	}
	if (!hwmon->sensors.count)
		return sampler_fail(sampler, -ENOENT, "no sensor in /sys/class/hwmon");
	return 0;
}

static int hwmon_sample(struct sampler *sampler, struct mset *set)
{
	struct hwmon *hwmon = sampler_state(sampler);

	vector_each(sensor, &hwmon->sensors) {
		const char *text = sampler_read(sensor->file);
		double value;

		mset_row(set, sensor->label, strlen(sensor->label));
		if (text && sensor->kind->metric == HWMON_ENERGY)
			scan_metric(&text, set, HWMON_ENERGY);
		else if (text && scan_f64(&text, &value))
			mset_put_f64(set, sensor->kind->metric, value / sensor->kind->divisor);
	}
	return 0;
}

static void hwmon_stop(struct sampler *sampler)
{
	struct hwmon *hwmon = sampler_state(sampler);

	free(hwmon->sensors.items);
}

const struct sampler_ops hwmon_sampler = {
	.name = "hwmon",
	.origin = "/sys/class/hwmon",
	/* Many sensors are on a slow bus, or behind firmware. */
	.flags = SAMPLER_SLOW,
	.interval_ns = 3 * SAMPLER_RELAXED_NS,
	.state_size = sizeof(struct hwmon),
	.set = MSET_SPEC(hwmon_metrics, HWMON_LABEL_SIZE),
	.start = hwmon_start,
	.sample = hwmon_sample,
	.stop = hwmon_stop,
};
