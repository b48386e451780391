/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "evidence/index.h"

#include "cli/page.h"
#include "cli/profile_text.h"

static void write_sheet(FILE *stream, const struct sheet *sheet)
{
	fprintf(stream,
		"<h2 id=\"%1$s\">%2$s</h2>\n<p>%3$s As <a href=\"%1$s.csv\">CSV</a> and <a href=\"%1$s.json\">JSON</a>.</p>\n",
		sheet->name, sheet->title,
		sheet->count > ROWS_ON_PAGE
			? format("The first %d of %lld; the files have them all.", ROWS_ON_PAGE, sheet->count)
		: sheet->count ? format("%lld in all.", sheet->count)
			       : "None.");
	if (sheet->count)
		write_html_table(stream, sheet->shown, sheet->columns);
}

static void write_profile(FILE *stream, const struct profile *profile)
{
	SCOPED_POOL;
	strings lines = environment_lines(profile);

	fprintf(stream, "<h3>%s</h3>\n<p>%s<br>SHA-256 %s</p>\n", html_text(printable(profile->name)),
		html_text(printable(profile->description ?: "")), profile_digest(profile));
	write_html_table(stream, rule_rows(profile), RULE_COLUMNS);
	FOR_EACH(line, lines)
		fprintf(stream, "<p>%s</p>\n", html_text(*line));
}

static void write_checks(FILE *stream, const json_t *summary)
{
	const json_t *totals = json_object_get(summary, "totals"), *head = json_object_get(summary, "head");

	fprintf(stream,
		"<h2 id=\"checks\">Checks</h2>\n<p>All of the above comes from the %lld records in <a href=\"records.jsonl\">records.jsonl</a>. "
		"Each run's chain of hashes was checked, and any break is among the gaps. %s</p>\n",
		get_number(totals, "records"),
		get_number(totals, "unchained")
			? format("%lld have no hash, as from a release before chains.", get_number(totals, "unchained"))
			: "");
	if (head)
		fprintf(stream,
			"<p>The head of the service's own chain was <code>%s</code>. <code>krsi-acctd --verify</code> checks that chain against syslog.</p>\n",
			html_text(json_line(head)));
	fputs("<p><code>sha256sum -c SHA256SUMS</code> checks the files of this folder against <a href=\"SHA256SUMS\">their sums</a>. "
	      "The totals are in <a href=\"evidence.json\">evidence.json</a>.</p>\n",
	      stream);
}

void write_index(FILE *stream, const json_t *summary, const struct sheet *sheets, kept_profiles profiles)
{
	page_begin(stream, "Evidence of job policy", summary);
	page_cards(stream, json_object_get(summary, "totals"),
		   STRINGS("jobs", "jobs", "gaps", "gaps", "denied", "operations denied", "audited",
			   "operations audited", "missing", "names missing"));
	fputs("<p>", stream);
	for (int i = 0; i < SHEET_COUNT; i++)
		fprintf(stream, "<a href=\"#%s\">%s</a> &middot; ", sheets[i].name, sheets[i].title);
	fputs("<a href=\"#rules\">Rules</a> &middot; <a href=\"#checks\">Checks</a></p>\n"
	      "<p>An operation is on record only if a rule denied or audited it. Times are in UTC.</p>\n",
	      stream);
	for (int i = 0; i < SHEET_COUNT; i++)
		write_sheet(stream, &sheets[i]);
	fputs("<h2 id=\"rules\">Rules</h2>\n<p>Each profile as the jobs had it, with its includes. " HOW_RULES_APPLY
	      " As <a href=\"profiles.json\">JSON</a>.</p>\n",
	      stream);
	FOR_EACH(profile, profiles)
		write_profile(stream, *profile);
	write_checks(stream, summary);
	page_end(stream);
}
