// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The code that the module and userspace share: the heap, the directory and the rings. */
#include "lib/clock.h"
#include "lib/region_file.h"
#include "unit.h"

#define HISTORY 8
#define SPAN_NS (HISTORY * NSEC_PER_SEC)

static const struct kmetric_metric_desc metrics[] = {
	METRIC_COUNTER("bytes", "B"),
	METRIC_GAUGE("level", ""),
	METRIC("peer", "", KMETRIC_TEXT, KMETRIC_GAUGE),
};

static struct region_file file;

static int set_up(void **state)
{
	struct error error;

	(void)state;
	return region_file_create(&file, NULL, 0, 64 << 10, 16, &error);
}

static int tear_down(void **state)
{
	(void)state;
	region_file_destroy(&file);
	return 0;
}

static struct kmetric_ring_desc wish(const char *name, u32 max_rows)
{
	static u64 incarnation = 1000;
	struct kmetric_ring_desc desc = {
		.node = "n1",
		.incarnation = incarnation += 1000,
		.interval_ns = NSEC_PER_SEC,
		.nr_slots = HISTORY,
		.max_rows = max_rows,
		.nr_metrics = ARRAY_SIZE(metrics),
		.label_size = 8,
	};

	name_copy(desc.name, sizeof(desc.name), name);
	return desc;
}

static int open_set(const char *name, u32 max_rows, struct ring *ring)
{
	struct kmetric_ring_desc desc = wish(name, max_rows);

	return layout_open_set(&file.layout, &desc, metrics, 0, ring);
}

/* One row, whose first value is its generation and whose second is missing. */
static void publish(struct ring *ring, int count)
{
	while (count--) {
		struct kmetric_sample *sample = ring_begin(ring);
		char *row = sample_row(&ring->shape, sample, 0);

		row_mark_all(&ring->shape, row, true);
		row_put(&ring->shape, row, 0, ring->generation + 1);
		ring_commit(ring, sample, 1, &(struct sample_moment){ .duration_ns = 1ULL << 40 });
	}
}

static struct ring_view view_of(const struct ring *ring)
{
	struct ring_view view;

	assert_ok(region_view(&file.region, ring->index, &view));
	return view;
}

static bool holds(const struct ring_view *view, u64 generation)
{
	struct kmetric_sample *sample = malloc(view->desc.slot_size);
	bool held = sample && !ring_view_copy(view, generation, sample);

	if (held) {
		const char *row = sample_row(&view->shape, sample, 0);

		assert_true(sample_is_intact(sample, sample->size, &view->desc));
		assert_int_equal(row_numbers(&view->shape, row)[0], generation);
		assert_true(row_is_missing(&view->shape, row, 1));
		assert_int_equal(sample->duration_ns, UINT32_MAX);
	}
	free(sample);
	return held;
}

TEST(a_ring_holds_its_newest_samples)
{
	struct ring_view view;
	struct ring ring;

	assert_ok(open_set("a", 1, &ring));
	view = view_of(&ring);
	assert_int_equal(ring_view_head(&view), 0);
	assert_false(holds(&view, 0));
	publish(&ring, 20);
	assert_int_equal(desc_oldest(&view.desc, ring_view_head(&view)), 13);
	for (u64 generation = 1; generation <= 22; generation++)
		assert_int_equal(holds(&view, generation), generation >= 13 && generation <= 20);
}

TEST(a_writer_that_dies_in_mid_sample_is_resumed)
{
	struct ring ring, resumed;
	struct ring_view view;

	assert_ok(open_set("a", 2, &ring));
	publish(&ring, HISTORY);
	memset(ring_begin(&ring) + 1, 0xff, ring.shape.size);
	layout_set_stale(&file.layout, ring.index, true);
	layout_release(&file.layout, ring.index, 0);
	view = view_of(&ring);
	assert_true(view.desc.flags & KMETRIC_RING_STALE);
	assert_false(holds(&view, 1));
	assert_true(holds(&view, HISTORY));

	assert_ok(open_set("a", 1, &resumed));
	assert_false(ring_view_is_current(&view));
	assert_int_equal(resumed.incarnation, ring.incarnation);
	publish(&resumed, 1);
	layout_expire(&file.layout, 100 * SPAN_NS);
	view = view_of(&ring);
	assert_int_equal(view.desc.flags, 0);
	assert_true(holds(&view, HISTORY + 1));
}

TEST(a_new_shape_goes_on_counting_and_the_old_ring_stays_for_a_span)
{
	struct ring_view old_view, new_view;
	struct ring old, new;

	assert_ok(open_set("a", 1, &old));
	publish(&old, 5);
	assert_ok(open_set("a", 4, &new));
	publish(&new, 1);
	old_view = view_of(&old);
	new_view = view_of(&new);
	assert_int_equal(old_view.desc.flags, KMETRIC_RING_RETIRED);
	assert_int_equal(old_view.desc.last_generation, 5);
	assert_int_equal(new_view.desc.incarnation, old_view.desc.incarnation);
	assert_int_equal(new_view.desc.meta_generation, 2);
	assert_int_equal(new_view.desc.schema_offset, old_view.desc.schema_offset);
	assert_true(holds(&new_view, 6));

	layout_expire(&file.layout, SPAN_NS - 1);
	assert_true(holds(&old_view, 5));
	layout_expire(&file.layout, SPAN_NS);
	assert_false(holds(&old_view, 5));
	assert_int_equal(region_view(&file.region, old.index, &old_view), -ENOENT);
}

TEST(reused_room_shows_no_old_sample)
{
	struct ring_view view;
	struct ring old, new;

	assert_ok(open_set("a", 1, &old));
	publish(&old, 5);
	layout_retire(&file.layout, old.index, 0);
	layout_expire(&file.layout, SPAN_NS);
	assert_ok(open_set("b", 1, &new));
	assert_ptr_equal(new.slots, old.slots);
	view = view_of(&new);
	assert_null(ring_view_slot(&view, 5));
}

TEST(a_short_region_gives_less_history_and_then_keeps_the_old_ring)
{
	struct ring_view view;
	struct ring ring;

	assert_ok(open_set("a", 150, &ring));
	assert_int_equal(ring.nr_slots, HISTORY / 2);
	publish(&ring, 1);
	assert_int_equal(open_set("a", 300, &ring), -ENOSPC);
	assert_int_equal(open_set("a", 1 << 20, &ring), -E2BIG);
	publish(&ring, 1);
	view = view_of(&ring);
	assert_int_equal(view.desc.flags, 0);
	assert_true(holds(&view, 2));
}

TEST(bad_names_and_schemas_and_a_full_directory_are_refused)
{
	const struct kmetric_metric_desc text_first[] = { metrics[2], metrics[0], metrics[1] };
	struct kmetric_ring_desc desc = wish("a", 1);
	struct ring ring;

	assert_int_equal(open_set("", 1, &ring), -EINVAL);
	assert_int_equal(open_set("a", 0, &ring), -EINVAL);
	assert_int_equal(layout_add(&file.layout, &desc, text_first, &ring), -EINVAL);
	for (char name[2] = "a"; name[0] < 'a' + 16; name[0]++)
		assert_ok(open_set(name, 1, &ring));
	assert_int_equal(open_set("z", 1, &ring), -ENFILE);
}

TEST(every_flipped_bit_of_a_sample_or_descriptor_is_noticed)
{
	struct kmetric_sample *sample;
	struct ring_view view;
	struct ring ring;
	u32 size;

	assert_ok(open_set("a", 1, &ring));
	publish(&ring, 1);
	view = view_of(&ring);
	sample = (struct kmetric_sample *)ring_view_slot(&view, 1);
	size = sample->size;
	for (u32 bit = 0; bit < size * 8; bit++) {
		((u8 *)sample)[bit / 8] ^= 1 << bit % 8;
		assert_false(sample_is_intact(sample, size, &view.desc));
		((u8 *)sample)[bit / 8] ^= 1 << bit % 8;
	}
	for (u32 bit = 0; bit < sizeof(view.desc) * 8; bit++) {
		struct kmetric_ring_desc desc = view.desc;

		((u8 *)&desc)[bit / 8] ^= 1 << bit % 8;
		assert_false(desc_is_intact(&desc, file.region.size));
	}
	view.desc.incarnation++;
	assert_false(sample_is_intact(sample, size, &view.desc));
}

/* Under ASan: the owner never follows anything that it finds in the region. */
TEST(scribbling_does_not_lead_the_writer_astray)
{
	struct ring rings[4];
	u64 seed = 1;

	for (u32 round = 0; round < 300; round++) {
		char name[2] = { 'a' + round % 4 };
		struct ring *ring = &rings[round % 4];
		struct kmetric_ring_desc desc = wish(name, 1 + round / 40);

		for (u32 i = 0; i < 2000; i++)
			file.layout.base[unit_random(&seed) % (i % 2 ? 4096 : file.layout.size)] =
				unit_random(&seed);
		assert_ok(layout_open_set(&file.layout, &desc, metrics, round * SPAN_NS, ring));
		publish(ring, 3);
		assert_true(ring->slots + (size_t)ring->nr_slots * ring->slot_size <=
			    file.layout.base + file.layout.size);
		layout_expire(&file.layout, (round + 1) * SPAN_NS);
	}
}

TEST(heap_ranges_never_overlap_and_all_room_comes_back)
{
	enum {
		UNITS = 4096,
		NR_RANGES = 200
	};
	struct {
		u64 offset, size;
	} ranges[NR_RANGES] = { 0 };
	static bool taken[UNITS];
	struct heap heap;
	u64 seed = 2, offset;

	assert_ok(heap_init(&heap, 0, UNITS * HEAP_ALIGN));
	for (u32 step = 0; step < 20000 + NR_RANGES; step++) {
		u32 i = step < 20000 ? unit_random(&seed) % NR_RANGES : step - 20000;
		u64 size = ranges[i].size ? ranges[i].size : 1 + unit_random(&seed) % 5000;
		bool taking = !ranges[i].size;

		if (!taking)
			heap_give(&heap, ranges[i].offset, size);
		else if (step >= 20000 || heap_take(&heap, size, &ranges[i].offset))
			continue;
		ranges[i].size = taking ? size : 0;
		for (u64 at = ranges[i].offset; at < ranges[i].offset + size; at += HEAP_ALIGN) {
			assert_int_not_equal(taken[at / HEAP_ALIGN], taking);
			taken[at / HEAP_ALIGN] = taking;
		}
	}
	assert_ok(heap_take(&heap, UNITS * HEAP_ALIGN, &offset));
	heap_destroy(&heap);
}

TEST(heap_gives_the_lowest_fit_among_many_small_gaps)
{
	const u64 count = 20000, unit = HEAP_ALIGN;
	struct heap heap;
	u64 offset;

	assert_ok(heap_init(&heap, 0, 4 * count * unit));
	for (u64 i = 0; i < 2 * count; i++)
		assert_ok(heap_take(&heap, unit, &offset));
	for (u64 i = 0; i < count; i++)
		heap_give(&heap, 2 * i * unit, unit);
	for (u64 i = 0; i < count; i++) {
		assert_ok(heap_take(&heap, 2 * unit, &offset));
		assert_int_equal(offset, 2 * (count + i) * unit);
	}
	assert_int_equal(heap_take(&heap, 2 * unit, &offset), -ENOSPC);
	for (u64 i = 0; i < count; i++) {
		assert_ok(heap_take(&heap, unit, &offset));
		assert_int_equal(offset, 2 * i * unit);
	}
	heap_destroy(&heap);
}

#define WITH_REGION(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_REGION(a_ring_holds_its_newest_samples),
		WITH_REGION(a_writer_that_dies_in_mid_sample_is_resumed),
		WITH_REGION(a_new_shape_goes_on_counting_and_the_old_ring_stays_for_a_span),
		WITH_REGION(reused_room_shows_no_old_sample),
		WITH_REGION(a_short_region_gives_less_history_and_then_keeps_the_old_ring),
		WITH_REGION(bad_names_and_schemas_and_a_full_directory_are_refused),
		WITH_REGION(every_flipped_bit_of_a_sample_or_descriptor_is_noticed),
		WITH_REGION(scribbling_does_not_lead_the_writer_astray),
		cmocka_unit_test(heap_ranges_never_overlap_and_all_room_comes_back),
		cmocka_unit_test(heap_gives_the_lowest_fit_among_many_small_gaps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
