// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Every file sampler, on files of the input. The first byte chooses one of trees.c. Then come the
 * texts of its files, each ended by a byte of 1, for one tick after another.
 */
#include <stdio.h>

#include "collector/task.h"
#include "fuzz.h"
#include "trees.h"

#define MAX_TICKS 4

static u32 count_files(const struct tree_case *tree)
{
	u32 count = 0;

	while (count < TREE_MAX_FILES && tree->files[count].path)
		count++;
	return count;
}

static void require_every_sampler(void)
{
	for (const struct sampler_ops *const *ops = builtin_samplers; *ops; ops++) {
		bool found = (*ops)->source && (*ops)->source != KMETRIC_SOURCE_FILE;

		/* Its values come from a system call, which no folder can stand in for. */
		found |= *ops == &perf_sampler;
		for (u32 i = 0; i < nr_tree_cases; i++)
			found |= tree_cases[i].ops == *ops;
		if (!found) {
			fprintf(stderr, "trees.c has no files for sampler %s\n", (*ops)->name);
			exit(EXIT_FAILURE);
		}
	}
}

static struct input take_text(struct input *input)
{
	const u8 *end = memchr(input->data, 1, input->size);
	struct input text = input_take(input, end ? (size_t)(end - input->data) : input->size);

	input_byte(input);
	return text;
}

static void check_rows(const struct mset *set)
{
	struct row_shape shape = mset_shape(set);
	struct kmetric_sample *sample = xzalloc(sample_size(&shape, set->nr_rows));

	if (shape.nr_metrics)
		require(metrics_check(set->metrics, shape.nr_metrics, shape.label_size) ==
			(int)set->nr_texts);
	mset_copy_rows(set, sample);
	free(sample);
}

/* Returns how many rows the last tick gave. */
static u32 run(struct input input)
{
	u32 number = input_byte(&input) % nr_tree_cases, nr_rows = 0;
	const struct tree_case *tree = &tree_cases[number];
	char *root = xasprintf("%s/%u/", fuzz_folder(), number);
	struct config_section options = { 0 };
	struct sampler_set *entry;
	struct sampler sampler;

	if (tree->key)
		config_section_add(&options, tree->key, tree->value, "");
	require(!sampler_init(&sampler, tree->ops, tree->ops->name, root, &options));
	sampler.interval_ns = 1000000000;
	for (u32 tick = 0; tick < MAX_TICKS && input.size; tick++) {
		for (u32 i = 0; i < count_files(tree); i++) {
			char *name = xasprintf("%u/%s", number, tree->files[i].path);
			struct input text = take_text(&input);

			fuzz_write(name, text.data, text.size);
			free(name);
		}
		sampler_run(&sampler, TASK_SAMPLE);
		nr_rows = 0;
		STAILQ_FOREACH(entry, &sampler.sets, link) {
			if (sampler.result || !entry->set.begun)
				continue;
			check_rows(&entry->set);
			nr_rows += entry->set.nr_rows;
		}
		/* sampler_parse() shares a file with sampler_read(), so the linker cannot come between. */
		if (tree->ops->path && sampler.started) {
			const char *text = sampler_read(sampler.file);

			mset_begin(sampler_own_set(&sampler));
			tree->ops->parse(sampler_own_set(&sampler), text);
		}
	}
	sampler_run(&sampler, TASK_STOP);
	sampler_destroy(&sampler);
	config_section_free(&options);
	free(root);
	return nr_rows;
}

void fuzz_one(struct input input)
{
	run(input);
}

void fuzz_seeds(void)
{
	require_every_sampler();
	for (u32 number = 0; number < nr_tree_cases; number++) {
		const struct tree_case *tree = &tree_cases[number];
		struct buffer seed = { 0 };

		buffer_add(&seed, &(u8){ number }, 1);
		for (u32 i = 0; i < 2 * count_files(tree); i++) {
			buffer_add_text(&seed, tree->files[i % count_files(tree)].text);
			buffer_add_text(&seed, "\1");
		}
		if (!run((struct input){ (u8 *)seed.data, seed.size })) {
			fprintf(stderr, "case %u of trees.c gives sampler %s no row\n", number,
				tree->ops->name);
			exit(EXIT_FAILURE);
		}
		fuzz_seed(seed.data, seed.size);
		buffer_free(&seed);
	}
}

const char *__real_sampler_read(struct sampler_file *file);
const char *__wrap_sampler_read(struct sampler_file *file);
int __wrap_inotify_init1(int flags);

/* The collector's own buffer is large, and would hide a read beyond the text. */
const char *__wrap_sampler_read(struct sampler_file *file)
{
	const char *text = __real_sampler_read(file);
	static char *copy;

	if (!text)
		return NULL;
	free(copy);
	copy = xstrdup(text);
	return copy;
}

/* Closing one takes milliseconds. Without it, the job sampler looks for itself on each tick. */
int __wrap_inotify_init1(int flags)
{
	(void)flags;
	errno = EMFILE;
	return -1;
}
