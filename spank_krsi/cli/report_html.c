/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The report as one page that needs nothing else: no script, font or image. */
#include <stdio.h>

#include "cli/report.h"
#include "cli/rows.h"

#define MAX_BARS 10

static const char style[] =
	"body{font:15px/1.45 system-ui,sans-serif;color:#1c2530;max-width:62em;margin:2em auto;padding:0 1em}"
	"h1{margin-bottom:0}h2{margin-top:2em;border-bottom:1px solid #d5dbe2}p,figcaption{color:#55616e}"
	".cards{display:flex;flex-wrap:wrap;gap:.8em}.cards div{flex:1;background:#f1f4f8;border-radius:6px;padding:.7em 1em}"
	".cards b{display:block;font-size:1.7em}figure{margin:1em 0}"
	".bars{display:grid;grid-template-columns:minmax(6em,14em) 1fr;gap:.3em .8em;align-items:center}"
	".bars span{overflow:hidden;text-overflow:ellipsis;white-space:nowrap}"
	".bars i{display:inline-block;height:1em;min-width:2px;margin-right:.5em;vertical-align:middle;background:#2f6fb3}"
	"table{border-collapse:collapse;width:100%}th{font-size:.8em;color:#55616e}"
	"td,th{text-align:left;padding:.3em .6em;border-bottom:1px solid #e6eaef}td{overflow-wrap:anywhere}"
	".number{text-align:right;font-variant-numeric:tabular-nums;white-space:nowrap}";

static const char *field(const json_t *object, const char *key)
{
	return html_text(cell_text(json_object_get(object, key)));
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
			       field(row, section->label), 85.0 * (double)value / (double)largest, value);
	}
	puts("</div></figure>");
}

void print_html_report(const json_t *report)
{
	static const char *const cards[][2] = {{"jobs", "jobs"},
					       {"clean", "clean jobs"},
					       {"incomplete", "incomplete jobs"},
					       {"refused", "refused jobs"},
					       {"denied", "operations denied"},
					       {"audited", "operations audited"}};

	printf("<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
	       "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
	       "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
	       "<title>Job policy report</title><style>%s</style></head><body>\n<h1>Job policy report</h1>\n",
	       style);
	printf("<p>Jobs%s%s that started from %s until %s, according to %s.</p>\n<div class=\"cards\">\n",
	       *field(report, "cluster") ? " on " : "", field(report, "cluster"),
	       get_text(report, "since") ? field(report, "since") : "the oldest record",
	       field(report, get_text(report, "until") ? "until" : "generated"), field(report, "source"));
	for (size_t i = 0; i < COUNT_OF(cards); i++)
		printf("<div><b>%s</b>%s</div>\n", field(json_object_get(report, "totals"), cards[i][0]), cards[i][1]);
	puts("</div>\n<p>A job is clean if all its nodes reported, and nothing was denied or audited.</p>");
	for (const struct section *section = sections; section < sections + SECTION_COUNT; section++) {
		const json_t *rows = json_object_get(report, section->key);

		printf("<h2>%s</h2>\n", section->title);
		if (!json_array_size(rows)) {
			puts("<p>None.</p>");
			continue;
		}
		if (section->measure)
			print_chart(rows, section);
		print_html_table(rows, section->columns);
	}
	puts("</body></html>");
}
