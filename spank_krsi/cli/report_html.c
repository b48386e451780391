/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The report's tables and charts, as a page. */
#include "cli/page.h"
#include "cli/report.h"

#define MAX_BARS 10

static const char *label_of(const json_t *row, const char *columns)
{
	strings parts = words(columns, " ");

	FOR_EACH(part, parts)
		*part = html_field(row, *part);
	return join(parts, " &middot; ");
}

static void print_chart(const json_t *rows, const struct section *section)
{
	json_int_t largest = get_number(json_array_get(rows, 0), section->measure);
	json_t *row;
	size_t index;

	if (largest <= 0)
		return;
	printf("<figure><figcaption>%s</figcaption><div class=\"bars\">\n",
	       same(section->measure, "jobs") ? "Jobs affected" : "Operations denied");
	json_array_foreach(rows, index, row) {
		json_int_t value = get_number(row, section->measure);

		if (index < MAX_BARS && value > 0)
			printf("<span>%s</span><span><i style=\"width:%.1f%%\"></i>%lld</span>\n",
			       label_of(row, section->label), 85.0 * (double)value / (double)largest, value);
	}
	puts("</div></figure>");
}

void print_html_report(const json_t *report)
{
	page_begin(stdout, "Job policy report", report);
	page_cards(stdout, json_object_get(report, "totals"),
		   STRINGS("jobs", "jobs", "clean", "clean jobs", "incomplete", "incomplete jobs", "refused",
			   "refused jobs", "denied", "operations denied", "audited", "operations audited"));
	puts("<p>A job is clean if all its nodes reported, and nothing was denied or audited.</p>");
	for (const struct section *section = sections; section < sections + SECTION_COUNT; section++) {
		const json_t *rows = json_object_get(report, section->key);

		if (!rows)
			continue;
		printf("<h2>%s</h2>\n", section->title);
		if (!json_array_size(rows)) {
			puts("<p>None.</p>");
			continue;
		}
		if (section->measure)
			print_chart(rows, section);
		write_html_table(stdout, rows, section->columns);
	}
	page_end(stdout);
}
