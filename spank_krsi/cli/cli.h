/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the subcommands share. */
#pragma once

#include "job/node.h"
#include "util/options.h"

#define COMMANDS(X) \
	X(list, "List the profiles") \
	X(show, "Show a profile's rules, those that a job would get, or those that it ran under") \
	X(explain, "Say whether a profile allows an operation, and by which rule") \
	X(why, "Say what a job was denied, and what to do") \
	X(log, "Print records") \
	X(report, "Add up the records of many jobs") \
	X(evidence, "Write a folder for an auditor: every job, its rules, accesses, denials and gaps") \
	X(replay, "Say which past jobs a profile would treat differently") \
	X(suggest, "Write a profile that would have let some jobs run") \
	X(verify, "Say whether files are signed") \
	X(check, "Check plugstack.conf and the profiles") \
	X(doctor, "Check that this node can confine jobs") \
	X(selftest, "Try every operation on this kernel, and on some file systems") \
	X(status, "Show what is confined on this node") \
	X(metrics, "Print this node's metrics for Prometheus") \
	X(resend, "Send this node's records to the accounting service again") \
	X(quarantine, "Cut a running job's network, writes and new programs, and leave it alive") \
	X(refresh, "Give running jobs the required profiles as they stand now") \
	X(run, "Confine one command, without Slurm") \
	X(confine, "Confine all of a user's processes") \
	X(release, "Undo confine") \
	X(vouch, "Tell the cluster's nodes which user connects to them from this host") \
	X(sign, "Make a key, or sign a manifest of software")

/* Each prints its own errors, and returns an exit status. */
#define DECLARE_COMMAND(name, summary) int command_##name(const char *about, int count, char **arguments);
COMMANDS(DECLARE_COMMAND)

#define JSON_OPTION(variable) {"json", 0, NULL, "Print JSON", .flag = &(variable)}

/* Prints the last error, and returns EXIT_ERROR. */
int give_up(void);
bool need_root(const char *command);
/*
 * As node_configure_from_file(), for commands that enforce none of the site's profiles: it lets them be read whoever
 * owns them, and warns of a malformed line. On a configless host it asks Slurm, and sets `doubt` if that fails.
 */
bool configure_read_only(struct node *node);
/* A name, or a file if it has a '/' or ends in .json. It flattens the profile, and fails as policy/library.h says. */
bool load_named_or_file(const struct site *site, strings blocks, const char *name, struct profile *profile);
/* A list such as containers,enclave: moves its blocks to `blocks`, unless it has nothing else. */
strings take_out_blocks(const struct site *site, const char *list, strings *blocks);
/* For ${workdir}. */
const char *current_directory(void);
