// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "unit.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/clock.h"
#include "lib/options.h"
#include "lib/xalloc.h"

static struct settings {
	char *name;
	u64 interval_ns, component_id, size;
	u32 transport;
	bool rdma, verbose;
	struct string_list samplers, stores;
} values;

static const struct option_spec table[] = {
	{ "name", OPTION_STRING(struct settings, name) },
	{ "interval", OPTION_DURATION(struct settings, interval_ns), .preset = "1s",
	  .min = NSEC_PER_MSEC },
	{ "component-id", OPTION_UINT(struct settings, component_id), .letter = 'i' },
	{ "size", OPTION_SIZE(struct settings, size) },
	{ "transport", OPTION_CHOICE(struct settings, transport), .arg = "auto|tcp|rdma" },
	{ "rdma", OPTION_FLAG(struct settings, rdma), .preset = "yes" },
	{ "verbose", OPTION_FLAG(struct settings, verbose), .letter = 'v' },
	{ "samplers", OPTION_LIST(struct settings, samplers), .preset = "cpu" },
	{ "store", OPTION_REPEATED(struct settings, stores) },
	{ 0 },
};

static const struct program program = {
	.name = "daemon",
	.options = table,
	.section = "daemon",
	.section_kinds = (const char *const[]){ "store", NULL },
	.max_args = 1,
};

static struct options options;
static struct error error;

static void reset(void)
{
	options_free(&program, &values, &options);
	values = (struct settings){ 0 };
}

static int load_words(char *const *argv)
{
	int argc = 0;

	while (argv[argc])
		argc++;
	reset();
	return options_load(&program, argc, argv, &values, &options, &error);
}

#define load(...) load_words((char *const[]){ "daemon", __VA_ARGS__, NULL })

#define CONFIG_FD 99
#define CONFIG	  "/proc/self/fd/99"

static void write_config(const char *text, size_t size)
{
	int fd = memfd_create("config", 0);

	assert_int_equal(write(fd, text, size), size);
	assert_int_equal(dup2(fd, CONFIG_FD), CONFIG_FD);
	close(fd);
}

static int load_text(const char *text)
{
	write_config(text, strlen(text));
	return load("-c", CONFIG);
}

#define assert_refused(call, message)                 \
	do {                                          \
		assert_true((call) < 0);              \
		assert_contains(error.text, message); \
	} while (0)

TEST(the_command_line_fills_typed_fields)
{
	assert_ok(load("-vi7", "word", "--size=2K", "--transport", "RDMA", "--no-rdma", "--store",
		       "csv:a,b", "--store", "c", "--samplers", "a,b"));
	assert_true(values.verbose && !values.rdma);
	assert_int_equal(values.component_id, 7);
	assert_int_equal(values.size, 2048);
	assert_int_equal(values.transport, 2);
	assert_int_equal(values.interval_ns, NSEC_PER_SEC);
	assert_int_equal(values.stores.count, 2);
	assert_string_equal(values.stores.items[0], "csv:a,b");
	assert_int_equal(values.samplers.count, 2);
	assert_string_equal(options.args.items[0], "word");
}

TEST(a_wrong_command_line_is_explained)
{
	assert_refused(load("--intervall=1s"), "did you mean '--interval'");
	assert_refused(load("-vx"), "unknown option '-x'");
	assert_refused(load("--name"), "--name needs a value");
	assert_refused(load("--name", "a", "--interval", "1us"), "--interval: 1us is below");
	assert_refused(load("--transport", "ib"), "auto|tcp|rdma");
	assert_refused(load("a", "b"), "unexpected argument 'b'");
	assert_refused(load("-c", "/nonexistent/a.conf"), "/nonexistent/a.conf: No such file");
	assert_refused(load("-c", "/"), "Is a directory");
}

TEST(the_command_line_wins_over_the_file)
{
	assert_ok(load_text("name = file\ninterval = 2s\nstore = a\nstore = b\n"));
	assert_ok(load("--store", "c", "--name", "line", "-c", CONFIG));
	assert_string_equal(values.name, "line");
	assert_int_equal(values.interval_ns, 2 * NSEC_PER_SEC);
	assert_int_equal(values.stores.count, 1);
	assert_ok(load("-c", CONFIG));
	assert_int_equal(values.stores.count, 2);
}

TEST(files_as_people_type_them_read_alike)
{
	static const char *const texts[] = {
		"name=a#b\ncomponent-id=3",
		"\u00a0name\u00a0=\u00a0a#b\u00a0\ncomponent-id=\u00a0'3'",
		"\xef\xbb\xbf[Daemon]\r\n\r\nName = a#b\r\n\tCOMPONENT_ID = 3\r\n",
		"; note\r  name : \"a#b\" # why\rcomponent-id = '3';x\r",
		"[ daemon ] # top\nname = a#b ; why\n[store x]\n[daemon]\n  component-id = 3\t#\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		assert_ok(load_text(texts[i]));
		assert_string_equal(values.name, "a#b");
		assert_int_equal(values.component_id, 3);
	}
}

TEST(a_long_line_is_kept_whole)
{
	char *text = xasprintf("#%0999d\nname = %0999999d\nverbose = yes\n", 0, 7);

	assert_ok(load_text(text));
	assert_int_equal(strlen(values.name), 999999);
	assert_true(values.verbose);
	free(text);
}

TEST(a_wrong_file_is_refused_by_line_and_key)
{
	char *heading = xasprintf("[store %060d]", 0);

	assert_refused(load_text("\nintervl = 1s"),
		       CONFIG ":2: unknown key 'intervl'; did you mean 'interval'?");
	assert_refused(load_text("name = a\r\nNAME = b"),
		       CONFIG ":2: 'name' is already set at " CONFIG ":1");
	assert_refused(load_text("interval = 5"), CONFIG ":1: interval: '5' needs a unit");
	assert_refused(load_text("[other]"), CONFIG ":1: unknown section [other]");
	assert_refused(load_text("[store]"), "needs a name");
	assert_refused(load_text("[store a]\n[store b]\n[store a]"), "[store a] is also at");
	assert_refused(load_text("samplers = a,\n  b\nname = c"),
		       CONFIG ":2: expected 'key = value'");
	assert_refused(load_text("name = \"a"), CONFIG ":1: a quote is not closed");
	assert_refused(load_text("[store a] b"), CONFIG ":1: expected");
	assert_refused(load_text(heading), "too long");
	write_config("a\0b", 3);
	assert_refused(load("-c", CONFIG), "UTF-16");
	free(heading);
}

TEST(a_named_section_applies_to_a_table_and_passes_on_the_rest)
{
	struct config_section rest = { 0 };
	const struct config_section *section;
	struct settings own = { 0 };

	assert_ok(load_text("[store Empty]\n[Store \"Main\"]\nname = x\nRoll_Over = 1d\n"));
	assert_int_equal(options.config.nr_sections, 2);
	section = &options.config.sections[1];
	assert_string_equal(section->kind, "store");
	assert_string_equal(section->name, "Main");
	assert_ok(options_apply(table, section, &own, &rest, &error));
	assert_string_equal(own.name, "x");
	assert_int_equal(rest.nr_entries, 1);
	assert_string_equal(rest.entries[0].key, "roll-over");
	assert_string_equal(rest.entries[0].origin, CONFIG ":4");
	options_release(table, &own);
	assert_refused(options_apply(table, section, &own, NULL, &error),
		       "unknown key 'roll-over'");
	options_release(table, &own);
	config_section_free(&rest);
}

TEST(random_text_is_read_or_refused_with_its_line)
{
	static const char *const pieces[] = { "[",  "]",     "=",    ":",  "\n",
					      "\n", "\r",    " ",    "\"", "#",
					      ";",  "store", "name", "1s", "\xef\xbb\xbf",
					      "\v" };
	u64 seed = 3;

	for (int round = 0; round < 20000; round++) {
		char text[128] = "", *end = text;

		for (int i = round % 16; i; i--)
			end = stpcpy(end, pieces[unit_random(&seed) % ARRAY_SIZE(pieces)]);
		if (load_text(text))
			assert_contains(error.text, CONFIG ":");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_command_line_fills_typed_fields),
		cmocka_unit_test(a_wrong_command_line_is_explained),
		cmocka_unit_test(the_command_line_wins_over_the_file),
		cmocka_unit_test(files_as_people_type_them_read_alike),
		cmocka_unit_test(a_long_line_is_kept_whole),
		cmocka_unit_test(a_wrong_file_is_refused_by_line_and_key),
		cmocka_unit_test(a_named_section_applies_to_a_table_and_passes_on_the_rest),
		cmocka_unit_test(random_text_is_read_or_refused_with_its_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
