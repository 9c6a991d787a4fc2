// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/bpf/describe.h"

#include <bpf/btf.h>
#include <stdio.h>

#include "lib/xalloc.h"

#define TAG_PREFIX "kmetric:"

static const char *const array_names[] = {
	[KMETRIC_FOLD_SINGLE] = "kmetric_single",
	[KMETRIC_FOLD_SUM] = "kmetric_sum",
	[KMETRIC_FOLD_PER_CPU] = "kmetric_per_cpu",
	[KMETRIC_FOLD_KEYED] = "kmetric_keyed",
};

struct description {
	const struct btf *btf;
	u32 row_id;
	struct kmetric_metric_desc *metrics;
	u32 nr_metrics;
	u32 capacity;
	struct error *error;
};

static int find_array(struct bpf_object *object, struct bpf_map **array, struct fold *fold,
		      struct error *error)
{
	u32 nr_found = 0;

	for (u32 mode = KMETRIC_FOLD_SINGLE; mode < ARRAY_SIZE(array_names); mode++) {
		struct bpf_map *map = bpf_object__find_map_by_name(object, array_names[mode]);

		if (!map)
			continue;
		*array = map;
		fold->mode = mode;
		nr_found++;
	}
	if (nr_found != 1 || bpf_map__type(*array) != BPF_MAP_TYPE_ARRAY ||
	    !(bpf_map__map_flags(*array) & BPF_F_MMAPABLE))
		return error_set(error, -EINVAL,
				 "it must have one of PROBE_PER_CPU, PROBE_SUM, PROBE_SINGLE "
				 "and PROBE_KEYED");
	return 0;
}

/* What PROBE_METRIC() says of a member: "KIND:unit:name". */
static const char *member_tag(const struct description *description, u32 member)
{
	const struct btf *btf = description->btf;

	for (u32 id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		const char *text = btf__name_by_offset(btf, type->name_off);

		if (btf_is_decl_tag(type) && type->type == description->row_id &&
		    btf_decl_tag(type)->component_idx == (int)member &&
		    !strncmp(text, TAG_PREFIX, strlen(TAG_PREFIX)))
			return text + strlen(TAG_PREFIX);
	}
	return "COUNTER::";
}

/* Returns the name that the tag gives, which may be empty, or NULL for a bad tag. */
static const char *parse_tag(const char *tag, struct kmetric_metric_desc *metric)
{
	const char *unit = strchr(tag, ':'), *name = unit ? strchr(++unit, ':') : NULL;

	if (!name || name - unit >= KMETRIC_UNIT_SIZE)
		return NULL;
	if (!strncmp(tag, "GAUGE:", unit - tag))
		metric->kind = KMETRIC_GAUGE;
	else if (!strncmp(tag, "COUNTER:", unit - tag))
		metric->kind = KMETRIC_COUNTER;
	else
		return NULL;
	memcpy(metric->unit, unit, name - unit);
	return name + 1;
}

static const struct btf_type *plain_type(const struct btf *btf, u32 id)
{
	int plain = btf__resolve_type(btf, id);

	return btf__type_by_id(btf, plain < 0 ? 0 : plain);
}

static int add_metric(struct description *description, struct kmetric_metric_desc metric,
		      const char *name, int element)
{
	int length = element < 0 ?
			     snprintf(metric.name, sizeof(metric.name), "%s", name) :
			     snprintf(metric.name, sizeof(metric.name), "%s_%d", name, element);

	if (length >= KMETRIC_METRIC_SIZE)
		return error_set(description->error, -EINVAL, "the name %s is too long", name);
	if (description->nr_metrics == KMETRIC_MAX_METRICS)
		return error_set(description->error, -E2BIG, "its row has more than %d metrics",
				 KMETRIC_MAX_METRICS);
	for (u32 i = 0; i < description->nr_metrics; i++)
		if (!strcmp(description->metrics[i].name, metric.name))
			return error_set(description->error, -EINVAL, "two metrics are named %s",
					 metric.name);
	description->metrics = xgrow(description->metrics, &description->capacity,
				     description->nr_metrics + 1, sizeof(metric));
	description->metrics[description->nr_metrics++] = metric;
	return 0;
}

/* @nr_keys words come before the metrics. */
static int describe_member(struct description *description, u32 index, u32 nr_keys)
{
	const struct btf *btf = description->btf;
	const struct btf_type *row = btf__type_by_id(btf, description->row_id);
	const char *member = btf__name_by_offset(btf, btf_members(row)[index].name_off), *name;
	const struct btf_type *type = plain_type(btf, btf_members(row)[index].type);
	const struct btf_array *array = btf_is_array(type) ? btf_array(type) : NULL;
	u32 word = index < nr_keys ? index : nr_keys + description->nr_metrics;
	struct kmetric_metric_desc metric = { 0 };
	int err = 0;

	if (array)
		type = plain_type(btf, array->type);
	if (!btf_is_int(type) || type->size != sizeof(u64) || (array && index < nr_keys) ||
	    btf_member_bitfield_size(row, index) || btf_member_bit_offset(row, index) != word * 64)
		return error_set(description->error, -EINVAL,
				 "the member %s must be a __u64 or __s64, or an array of them, "
				 "with no gap before it",
				 member);
	if (index < nr_keys)
		return 0;
	metric.type = btf_int_encoding(type) & BTF_INT_SIGNED ? KMETRIC_S64 : KMETRIC_U64;
	name = parse_tag(member_tag(description, index), &metric);
	if (!name)
		return error_set(description->error, -EINVAL,
				 "the member %s has an unknown kind, or a unit above %d bytes",
				 member, KMETRIC_UNIT_SIZE - 1);
	if (!name[0])
		name = member;
	if (!array)
		return add_metric(description, metric, name, -1);
	for (u32 i = 0; !err && i < array->nelems; i++)
		err = add_metric(description, metric, name, (int)i);
	return err;
}

static int describe_row(struct description *description, const struct bpf_map *array, u32 nr_keys)
{
	const struct btf *btf = description->btf;
	int id = btf ? btf__resolve_type(btf, bpf_map__btf_value_type_id(array)) : -1;
	int err = 0;

	if (id <= 0 || !btf_is_struct(btf__type_by_id(btf, id)))
		return error_set(description->error, -EINVAL, "its row type must be a struct");
	description->row_id = id;
	for (u32 i = 0; !err && i < btf_vlen(btf__type_by_id(btf, id)); i++)
		err = describe_member(description, i, nr_keys);
	return err;
}

int describe_object(struct bpf_object *object, struct bpf_map **array, struct fold *fold,
		    struct kmetric_metric_desc **metrics, struct error *error)
{
	struct description description = { .btf = bpf_object__btf(object), .error = error };
	int err = find_array(object, array, fold, error);

	if (!err)
		err = describe_row(&description, *array, fold->mode == KMETRIC_FOLD_KEYED);
	*metrics = description.metrics;
	if (err)
		return err;
	if (fold->mode == KMETRIC_FOLD_SUM || fold->mode == KMETRIC_FOLD_PER_CPU) {
		int nr_cpus = libbpf_num_possible_cpus();

		if (nr_cpus < 0)
			return error_set(error, nr_cpus, "cannot count the CPUs");
		bpf_map__set_max_entries(*array, nr_cpus);
	}
	fold->nr_metrics = description.nr_metrics;
	fold->nr_rows = bpf_map__max_entries(*array);
	fold->row_words = howmany(bpf_map__value_size(*array), sizeof(u64));
	if (!fold_is_valid(fold))
		return error_set(error, -EINVAL, "its array is empty, or above %u MiB",
				 KMETRIC_MAX_PROBE_SIZE >> 20);
	return 0;
}
