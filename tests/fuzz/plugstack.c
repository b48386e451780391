/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/plugstack.h"
#include "site/selection.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct job_facts job = {.uid = 7, .user = "ada", .account = "lab", .partition = "main", .looked_up = true};
	struct plugstack_line line;
	selection chosen;
	struct site site;
	SCOPED_POOL;

	if (plugstack_scan("/p.conf", copy_text((const char *)bytes, size), &line) &&
	    site_parse(&site, line.arguments, "/p.conf", line.origin))
		site_select(&site, &job, NULL, &chosen);
	return 0;
}
