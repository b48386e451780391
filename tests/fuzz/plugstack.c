/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/plugstack.h"
#include "site/selection.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct job_facts job = {.uid = 7,
				.user = "ada",
				.account = "lab",
				.partition = "main",
				.qos = "normal",
				.reservation = "",
				.looked_up = true};
	struct plugstack_line line;
	selection chosen, exempted;
	struct site site;
	SCOPED_POOL;
	const char *text = copy_text((const char *)bytes, size);

	/* It must not read this machine's files. */
	if (!strcasestr(text, "include=") && plugstack_scan("/p.conf", text, &line) &&
	    site_parse(&site, line.arguments, "/p.conf", line.origin))
		site_select(&site, &job, NULL, &chosen, &exempted);
	return 0;
}
