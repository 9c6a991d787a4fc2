// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/jobs/lookup.h"
#include "collector/jobs/place.h"
#include "unit.h"

TEST(names_give_a_label_and_an_id)
{
	static const struct {
		const char *text, *label;
	} good[] = {
		{ "42", "42" },		  { "042", "42" },	{ "42.head.example", "42" },
		{ "42.7up", "42" },	  { "42[7]", "42[7]" }, { "42[7].head", "42[7]" },
		{ "42-7.head", "42[7]" }, { "42.7", "42[7]" },	{ "42.10.0.0.1", "42" },
	};
	static const char *const bad[] = {
		"",
		"0",
		"-1",
		"x",
		"42x",
		"42[",
		"42[7",
		"42[]",
		"42 ",
		"9223372036854775808",
		"99999999999999999999999",
		"9223372036854775807[12345]",
	};
	struct job_name name;

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		assert_true(job_name_parse(&name, good[i].text));
		assert_string_equal(name.label, good[i].label);
		assert_int_equal(name.id, 42);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(job_name_parse(&name, bad[i]));
}

TEST(a_process_belongs_to_the_job_of_its_cgroup)
{
	static const char *const texts[] = {
		"0::/system.slice/slurmstepd.scope/job_42/step_0/user/task_0\n",
		"0::/system.slice/n1_slurmstepd.scope/job_42",
		"0::/system.slice/slurmstepd.scope/job_42/step_0/user/job_7\n",
		"0::/pbs_jobs.service/jobs/42.3\n",
		"5:pids:/system.slice/slurmd.service\n4:freezer:/slurm/uid_7/job_42/step_0\n0::/\n",
		"2:cpu,cpuacct:/pbs_jobs.service/jobid/42.head\n",
		"3:memory:/torque/42[1].head\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_int_equal(job_of_cgroups("/nonexistent/", texts[i]), 42);
}

TEST(other_cgroups_are_no_jobs)
{
	static const char *const texts[] = {
		"",
		"0::/\n",
		"no path\n\n",
		"0::/system.slice/slurmstepd.scope/system\n",
		"0::/system.slice/slurmstepd.scope/job_\n",
		"0::/system.slice/slurmstepd.scope/s8FXJ2K0ZQ4M00/step_0\n",
		"0::/user.slice/user-7.slice/user@7.service/a.slice/slurmstepd.scope/job_42\n",
		"4:memory:/user.slice/slurm/uid_7/job_42\n",
		"4:memory:/slurm/uid_7\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_int_equal(job_of_cgroups("/nonexistent/", texts[i]), 0);
	assert_int_equal(job_of_pid("/nonexistent/", 1), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_give_a_label_and_an_id),
		cmocka_unit_test(a_process_belongs_to_the_job_of_its_cgroup),
		cmocka_unit_test(other_cgroups_are_no_jobs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
