/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "accounting/spool.h"

#include <glob.h>
#include <unistd.h>

#include "util/files.h"
#include "util/json.h"
#include "util/subprocess.h"

/* The newest job's address serves for all, so correcting it frees what is waiting. */
static bool note_service(const char *address)
{
	return same(get_text(read_state(SPOOL_SERVICE), "address"), address) ||
	       write_state(SPOOL_SERVICE, json_pack("{ss}", "address", address), 0600);
}

bool spool_add(const char *address, const char *journal)
{
	return make_trusted_directory(SPOOL_DIR, 0700) && note_service(address) && backlog_add(&spool, journal);
}

const char *spool_add_part(const char *address, const char *lines)
{
	/* A job that runs for weeks must not bring back an address that has been corrected. */
	return make_trusted_directory(SPOOL_DIR, 0700) && (exists(SPOOL_SERVICE) || note_service(address))
		       ? backlog_add_part(&spool, lines)
		       : NULL;
}

void spool_flush(void)
{
	int lock = spool_has_work() ? lock_file(SPOOL_LOCK, LOCK_EX, 0) : -1;

	if (lock < 0)
		return;
	close(lock);
	start_detached((const char *[]){PKGLIBEXECDIR "/krsi-send", NULL});
}

bool spool_has_work(void)
{
	OPEN_DIRECTORY DIR *directory = opendir(SPOOL_DIR);

	for (const char *name; (name = next_name(directory));)
		if (!backlog_ignores(name))
			return true;
	return false;
}

size_t spool_damage(void)
{
	glob_t found = {0};
	size_t count = glob("{" SPOOL_DAMAGED "{/,.}," SPOOL_DIR "/lost+found/}*", GLOB_BRACE, NULL, &found)
			       ? 0
			       : found.gl_pathc;

	globfree(&found);
	return count;
}
