/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/page.h"

#include "cli/reconcile.h"

static const char style[] =
	"body{font:15px/1.45 system-ui,sans-serif;color:#1c2530;max-width:72em;margin:2em auto;padding:0 1em}"
	"h1{margin-bottom:0}h2{margin-top:2em;border-bottom:1px solid #d5dbe2}p,figcaption{color:#55616e}"
	".cards{display:flex;flex-wrap:wrap;gap:.8em}.cards div{flex:1;background:#f1f4f8;border-radius:6px;padding:.7em 1em}"
	".cards b{display:block;font-size:1.7em}figure{margin:1em 0}"
	".bars{display:grid;grid-template-columns:minmax(6em,24em) 1fr;gap:.3em .8em;align-items:center}"
	".bars span{overflow:hidden;text-overflow:ellipsis;white-space:nowrap}"
	".bars i{display:inline-block;height:1em;min-width:2px;margin-right:.5em;vertical-align:middle;background:#2f6fb3}"
	"table{border-collapse:collapse;width:100%}th{font-size:.8em;color:#55616e}"
	"td,th{text-align:left;padding:.3em .6em;border-bottom:1px solid #e6eaef}td{overflow-wrap:anywhere;vertical-align:top}"
	".warning{color:#8a3b00;background:#fff3e0;border-radius:6px;padding:.7em 1em}"
	".number{text-align:right;font-variant-numeric:tabular-nums;white-space:nowrap}";

const char *html_field(const json_t *object, const char *key)
{
	return html_text(cell_text(json_object_get(object, key)));
}

static const char *filter_phrase(json_t *filter)
{
	strings parts = {0};
	const char *key;
	json_t *value;

	json_object_foreach(filter, key, value)
		APPEND(parts, format("%s <b>%s</b>", join(split(key, '_'), " "), html_text(cell_text(value))));
	return parts.count ? join(parts, "; ") : "none";
}

void page_begin(FILE *stream, const char *title, const json_t *report)
{
	const json_t *sacct = json_object_get(report, "sacct");

	fprintf(stream,
		"<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
		"<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
		"<title>%s</title><style>%s</style></head><body>\n<h1>%s</h1>\n",
		title, style, title);
	fprintf(stream, "<p>Jobs%s%s that started from %s until %s, according to %s.<br>Filter: %s.</p>\n",
		*html_field(report, "cluster") ? " on " : "", html_field(report, "cluster"),
		get_text(report, "since") ? html_field(report, "since") : "the oldest record",
		html_field(report, get_text(report, "until") ? "until" : "generated"), html_field(report, "source"),
		filter_phrase(json_object_get(report, "filter")));
	if (get_text(report, "pruned"))
		fprintf(stream, "<p>Retention has removed the records up to %s.</p>\n", html_field(report, "pruned"));
	if (get_text(report, "doubt"))
		fprintf(stream, "<p class=\"warning\">%s.</p>\n", html_field(report, "doubt"));
	if (sacct)
		fprintf(stream, "<p%s>%s</p>\n", get_text(sacct, "problem") ? " class=\"warning\"" : "",
			html_text(reconciliation_phrase(sacct)));
}

void page_cards(FILE *stream, const json_t *totals, strings labels)
{
	fputs("<div class=\"cards\">\n", stream);
	for (size_t i = 0; i + 1 < labels.count; i += 2)
		fprintf(stream, "<div><b>%s</b>%s</div>\n", html_field(totals, labels.items[i]), labels.items[i + 1]);
	fputs("</div>\n", stream);
}

void page_end(FILE *stream)
{
	fputs("</body></html>\n", stream);
}
