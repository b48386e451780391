/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "unit.h"

#include <stdlib.h>
#include <time.h>

#include "compile/mounts.h"
#include "enforce/cgroup.h"
#include "policy/endpoint.h"
#include "site/hostlist.h"
#include "site/plugstack.h"
#include "site/selection.h"
#include "util/clock.h"

static const char *endpoint(const char *text)
{
	struct endpoint_text parsed;

	if (!endpoint_parse(text, &parsed))
		return NULL;
	return format("%s %u-%u",
		      parsed.kind == NAMES_NETWORK
			      ? format("%s/%u", address_text(&parsed.network), parsed.network.length)
			      : parsed.host,
		      parsed.ports.first, parsed.ports.last);
}

TEST(endpoints_are_read)
{
	assert_string_equal(endpoint("10.1.2.3/8"), "10.0.0.0/8 0-65535");
	assert_string_equal(endpoint("[2001:db8::/32]:1-1023"), "2001:db8::/32 1-1023");
	assert_string_equal(endpoint("2001:db8::1"), "2001:db8::1/128 0-65535");
	assert_string_equal(endpoint("[::ffff:10.0.0.1]:80"), "10.0.0.1/32 80-80");
	assert_string_equal(endpoint("Flex.Example.org:27000"), "flex.example.org 27000-27000");
	assert_fails(endpoint("10.0.0.256"), "not an IP address");
	assert_fails(endpoint("10.0.0.0/33"), "from 0 to 32");
	assert_fails(endpoint("host:0"), "not a port");
	assert_fails(endpoint("host:90-80"), "not a port");
	assert_fails(endpoint("https://example.org"), "is a URL");
	assert_fails(endpoint("*.example.org"), "not a host name");
	assert_fails(endpoint("@job_nodes"), "did you mean '@job-nodes'?");
}

TEST(node_lists_are_expanded)
{
	strings names = {0}, many = {0}, too_many = {0};

	assert_ok(hostlist_expand("n[08-10,7],gpu1,r[1-2]c[1-2]", &names));
	assert_string_equal(join(names, " "), "n08 n09 n10 n7 gpu1 r1c1 r1c2 r2c1 r2c2");
	names = (strings){0};
	assert_ok(hostlist_expand("r[1-2]c[1-2]n[1-2]", &names));
	assert_string_equal(join(names, " "), "r1c1n1 r1c1n2 r2c1n1 r2c1n2 r1c2n1 r1c2n2 r2c2n1 r2c2n2");
	assert_ok(hostlist_expand("n[1-65536]", &many));
	assert_fails(hostlist_expand("n[0-4000000000]", &too_many), "limit of 65536 nodes");
	assert_fails(hostlist_expand("n[1-", &names), "brackets");
}

static const char *job_cgroup(const char *line)
{
	struct step_cgroups found;
	const char *directory = cgroup_directory(line);

	return directory && find_step_cgroups(directory, &found) ? found.job + strlen(CGROUP_ROOT) : NULL;
}

TEST(the_job_cgroup_is_found_in_every_layout)
{
	static const char *const jobs[] = {
		"/system.slice/slurmstepd.scope/job_41",	 /* until 25.11, and CgroupJobIdPaths=yes */
		"/system.slice/n1_slurmstepd.scope/job_41",	 /* several slurmd */
		"/system.slice/slurmstepd.scope/sEKNKTV3WPV500", /* 26.05: a SLUID */
		"/hpc.slice/slurmstepd.scope/sEKNKTV3WPV500",	 /* CgroupSlice */
		"/machine.slice/step_1/system.slice/slurmstepd.scope/job_41",
	};
	strings steps = words("batch extern interactive 0", " ");

	for (size_t i = 0; i < COUNT_OF(jobs); i++)
		FOR_EACH(step, steps)
			assert_string_equal(
				job_cgroup(format("1:name=systemd:/\n0::%s/step_%s/slurm\n", jobs[i], *step)), jobs[i]);
	assert_fails(job_cgroup("0::/system.slice/slurmd.service\n"), "proctrack/cgroup");
	assert_fails(job_cgroup("0::/system.slice/slurmstepd.scope/system\n"), "no job's cgroup");
	assert_fails(job_cgroup("0::/step_0/slurm\n"), "no job's cgroup");
	assert_fails(job_cgroup("4:freezer:/slurm/uid_1/job_41/step_0\n"), "no v2 cgroup");
}

static const char *aliases(const char *path)
{
	mounts table = mounts_parse("1 0 8:1 / / rw - ext4 /dev/a rw\n"
				    "2 1 0:40 / /gpfs rw shared:1 - gpfs store rw\n"
				    "3 1 0:40 /homes /home rw - gpfs store rw\n"
				    "4 1 0:40 /lab\\040data /mnt/lab rw - gpfs store rw\n");
	strings names = {0};

	add_aliases(table, path, &names);
	return join(names, ",");
}

TEST(bind_mounts_give_other_names)
{
	assert_string_equal(aliases("/home/ada/.ssh"), "/gpfs/homes/ada/.ssh");
	assert_string_equal(aliases("/gpfs"), "/home,/mnt/lab");
	assert_string_equal(aliases("/mnt"), "/gpfs/lab data");
	assert_string_equal(aliases("/gpfs/homesick"), "");
	assert_string_equal(aliases("/etc"), "");
}

static bool site_of(const char *text, struct site *site)
{
	struct plugstack_line line;

	return plugstack_scan("/p.conf", text, &line) && site_parse(site, line.arguments, "/p.conf", line.origin);
}

static const char *selected(const char *arguments, const char *choice)
{
	struct job_facts job = {.uid = 7,
				.user = "ada.l",
				.account = "lab1",
				.partition = "gpu",
				.looked_up = true,
				.groups = words("staff 50", " ")};
	strings names = {0};
	selection chosen;
	struct site site;

	if (!site_of(format("required spank_krsi.so %s", arguments), &site) ||
	    !site_select(&site, &job, choice, &chosen, &(selection){0}))
		return NULL;
	FOR_EACH(profile, chosen)
		APPEND(names, format("%s%s", profile->name, profile->forced_audit ? "?" : ""));
	return join(names, " ");
}

TEST(profiles_are_selected)
{
	assert_string_equal(
		selected("require.user.ada.*=a require.group.50=b require.account.LAB?=c require.other=x", "d"),
		"a b c d");
	assert_string_equal(selected("require.other=x require.all=y require.partition.cpu=z", NULL), "x y");
	assert_string_equal(selected("default=a", NULL), "a");
	assert_string_equal(selected("default=a require.all=b", "none"), "b");
	assert_string_equal(selected("MODE=Audit default=a require.all=b", NULL), "b? a?");
	assert_string_equal(selected("mode=audit require.all=a,b", "b"), "a? b");
	assert_fails(selected("require.all=a,b,c,d", "e"), "the limit is 4");
	assert_fails(selected("", "../x"), "not a profile name");
}

TEST(a_line_that_would_weaken_a_policy_is_an_error)
{
	static const char *const cases[][2] = {
		{"required spank_krsi.so require.acount.x=a", "did you mean 'account'?"},
		{"required spank_krsi.so require.user=a", "say which user"},
		{"required spank_krsi.so require.user.a,b=c", "one argument for each user"},
		{"required spank_krsi.so require.all = a", "no spaces"},
		{"required spank_krsi.so default=a default=b", "given twice"},
		{"required spank_krsi.so profile.a.deny.conect=any", "did you mean 'connect'?"},
		{"required spank_krsi.so profile.a.deny.read=/a,", "not an absolute path"},
		{"required spank_krsi.so profile.none=a", "meaning of its own"},
		{"required spank_krsi.so log_dir=\"/x\"", "without quotes"},
		{"required spank_krsi.so accounting=a:1-2", "HOST or HOST:PORT"},
		{"required spank_krsi.so \\\n require.all=a", "no continuation"},
		{"\xef\xbb\xbfrequired spank_krsi.so", "byte order mark"},
		{"#\nRequired spank_krsi.so", "/p.conf:2: Slurm would ignore"},
		{"required spank_krsi.so\nrequired /x/spank_krsi.so", "merge them"},
	};
	struct site site;

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_fails(site_of(cases[i][0], &site), cases[i][1]);
	assert_fails(site_of(format("required spank_krsi.so log_dir=/%04100d", 0), &site), "cuts a line");
	assert_ok(site_of("required spank_krsi.so default=a # default=b\r\n", &site));
	assert_string_equal(site.default_profile, "a");
}

static const char *moment(const char *text)
{
	int64_t time;

	return parse_time(text, &time) ? time_text(time) : NULL;
}

TEST(times_are_read_as_sacct_reads_them)
{
	int64_t earlier;

	setenv("TZ", "EST5", 1);
	tzset();
	assert_string_equal(moment("2026-03-01"), "2026-03-01T05:00:00.000Z");
	assert_string_equal(moment("2026-03-01T14:30"), "2026-03-01T19:30:00.000Z");
	assert_string_equal(moment("03/01/26-14:30:05"), "2026-03-01T19:30:05.000Z");
	assert_string_equal(moment("030126"), "2026-03-01T05:00:00.000Z");
	assert_string_equal(moment("2026-03-01T14:30:00.250Z"), "2026-03-01T14:30:00.250Z");
	assert_string_equal(moment("noon") + 10, "T17:00:00.000Z");
	assert_string_equal(moment("2:30 PM") + 10, "T19:30:00.000Z");
	assert_ok(parse_time("now-2days", &earlier));
	assert_in_range(wall_time() - earlier, 2 * DAY, 3 * DAY);
	assert_fails(moment("yesterday"), "as for sacct");
}

TEST(hostile_bytes_stay_text)
{
	json_t *object = json_object();

	assert_string_equal(printable("a\n\x1b[2J\xc2\x9b\xff\xe2\x80\xae é"),
			    "a\\n\\x1b[2J\\xc2\\x9b\\xff\\xe2\\x80\\xae é");
	set_text(object, "path", "\xed\xa0\x80/\xc0\xaf");
	assert_string_equal(get_text(object, "path_hex"), "eda0802fc0af");
	assert_non_null(json_loads(json_line(object), 0, NULL));
}

RUN(T(endpoints_are_read), T(node_lists_are_expanded), T(the_job_cgroup_is_found_in_every_layout),
    T(bind_mounts_give_other_names), T(profiles_are_selected), T(a_line_that_would_weaken_a_policy_is_an_error),
    T(times_are_read_as_sacct_reads_them), T(hostile_bytes_stay_text))
