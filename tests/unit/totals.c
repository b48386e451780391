/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From a job's records to its line in sacct. */
#include "unit.h"

#include "accounting/comment.h"

static json_t *records;

/* Every job here has two nodes. */
static json_t *add(const char *type, const char *node, int restart, int denied)
{
	json_t *record = json_pack("{ss ss si ss ss si si si s[{ss ss}]}", "type", type, "node", node, "restart",
				   restart, "run", format("%s%d", node, restart), "started", "2026-01-01T00:00:00.000Z",
				   "uid", 7, "nodes", 2, "denied", denied, "profiles", "name", "lab", "sha256", "1");

	json_array_append_new(records, record);
	return record;
}

static const char *comment(void)
{
	tallies all = tally_records(records);

	return comment_for(&all.items[all.count - 1]) + strlen("krsi:v=1,policy=");
}

TEST(a_missing_node_is_never_a_zero)
{
	records = json_array();
	add("start", "n1", 0, 0);
	add("start", "n2", 0, 0);
	assert_string_equal(comment(), "lab,denied=unknown,audited=unknown,nodes=0/2");
	add("summary", "n1", 0, 3);
	assert_string_equal(comment(), "lab,denied=3,audited=0,nodes=1/2");
	add("summary", "n1", 1, 4);
	add("summary", "n2", 1, 5);
	assert_string_equal(comment(), "lab,denied=12,audited=0,nodes=1/2");
	add("summary", "n2", 0, 1);
	assert_string_equal(comment(), "lab,denied=13,audited=0,nodes=2/2");
}

TEST(a_later_summary_replaces_its_runs_earlier_one)
{
	records = json_array();
	add("summary", "n1", 0, 3);
	add("summary", "n1", 0, 5);
	assert_string_equal(comment(), "lab,denied=5,audited=0,nodes=1/2");
}

TEST(a_reused_id_is_another_job)
{
	records = json_array();
	add("summary", "n1", 0, 3);
	set_text(add("summary", "n2", 0, 5), "started", "2026-06-01T00:00:00.000Z");
	assert_int_equal(tally_records(records).count, 2);
	assert_string_equal(comment(), "lab,denied=5,audited=0,nodes=1/2");
}

TEST(a_forged_name_cannot_reach_slurms_sql)
{
	records = json_array();
	json_object_set_new(add("refused", "n1", 0, 0), "profiles",
			    json_pack("[{ss} {ss}]", "name", "a'; \\", "name", "b"));
	assert_string_equal(comment(), "a____+b,denied=0,audited=0,nodes=1/2,refused=1");
}

TEST(other_text_in_a_comment_is_kept)
{
	assert_string_equal(comment_merge("", "krsi:v=1,new"), "krsi:v=1,new");
	assert_string_equal(comment_merge("disk full", "krsi:v=1,new"), "disk full krsi:v=1,new");
	assert_string_equal(comment_merge("a krsi:v=1,old; b", "krsi:v=1,new"), "a krsi:v=1,new; b");
}

RUN(T(a_missing_node_is_never_a_zero), T(a_later_summary_replaces_its_runs_earlier_one), T(a_reused_id_is_another_job),
    T(a_forged_name_cannot_reach_slurms_sql), T(other_text_in_a_comment_is_kept))
