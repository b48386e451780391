/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/bypasses.h"

#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>

#include "cli/findings.h"
#include "compile/mounts.h"
#include "site/private_dirs.h"
#include "util/files.h"
#include "util/subprocess.h"

#define GPFS_DEVICE "/dev/ss0"
#define SERVER_TIMEOUT (10LL * SECOND)
#define MAX_FILE_SIZE (1 << 20)
#define MAX_PAM_FILES 32

/* The modules in sshd's PAM stack, through its includes. */
static strings ssh_modules(void)
{
	strings files = words("sshd", " "), modules = {0};

	for (size_t i = 0; i < files.count && i < MAX_PAM_FILES; i++) {
		const char *text = read_file(format("/etc/pam.d/%s", files.items[i]), MAX_FILE_SIZE, NULL);
		strings lines = words(text ? text : "", "\n");

		FOR_EACH(line, lines) {
			strings fields = words(split(*line, '#').items[0], " \t");

			FOR_EACH(field, fields) {
				if (field > fields.items &&
				    contains(words("@include include substack", " "), field[-1]))
					add_once(&files, *field);
				else if (has_suffix(*field, ".so"))
					APPEND(modules, basename(*field));
			}
		}
	}
	return modules;
}

bool check_ssh_sessions(const struct node *node)
{
	strings modules = ssh_modules();

	(void)node;
	if (modules.count && !contains(modules, "pam_slurm_adopt.so"))
		return fail(
			"sshd doesn't use pam_slurm_adopt, so users who can ssh here are in no job; add it to /etc/pam.d/sshd");
	return !contains(modules, "pam_systemd.so") ||
	       fail("pam_systemd moves sessions that pam_slurm_adopt adopted out of their job; take it out of sshd's PAM stack");
}

bool check_lingering(const struct node *node)
{
	strings users = list_directory("/var/lib/systemd/linger");

	(void)node;
	return !users.count ||
	       fail("lingering users (%.200s) have a systemd that can start work outside their jobs; run loginctl disable-linger for each",
		    join(users, ", "));
}

bool check_accounts(const struct node *node)
{
	return slurm_enforces_accounts(&node->conf) ||
	       fail("users can claim any account, so require.account and ${account} bind nobody; set AccountingStorageEnforce=associations");
}

bool check_core_dumps(const struct node *node)
{
	const char *pattern = read_file("/proc/sys/kernel/core_pattern", MAX_FILE_SIZE, NULL);

	(void)node;
	if (!pattern || (*pattern != '|' && *pattern != '@'))
		return true;
	return fail(
		"core dumps are %s %.*s, which takes a job's memory outside it; set kernel.core_pattern to a file name",
		*pattern == '|' ? "piped to" : "sent to the socket",
		(int)strcspn(pattern + strspn(pattern, "|@"), " \n"), pattern + strspn(pattern, "|@"));
}

/* Whether users other than its owner have some of these permissions. */
static bool is_open_to_users(const char *path, mode_t permissions)
{
	struct stat status;

	return stat(path, &status) == 0 && (status.st_mode & permissions);
}

static bool check_fid_folders(const void *argument)
{
	mounts table = mounts_read();

	(void)argument;
	FOR_EACH(mount, table) {
		const char *folder = format("%s/.lustre/fid", mount->point);

		if (same(mount->type, "lustre") && is_open_to_users(folder, S_IXGRP | S_IXOTH))
			return fail(
				"users can open any file by its FID in %s, where no path rule matches; run chmod go-x on it",
				folder);
	}
	return true;
}

bool check_file_systems(const struct node *node)
{
	(void)node;
	if (is_open_to_users(GPFS_DEVICE, S_IRGRP | S_IROTH))
		return fail(
			"GPFS takes requests through " GPFS_DEVICE
			", where no path rule sees them; deny read and write of it in profiles that guard files there");
	return subprocess_run(check_fid_folders, NULL, SERVER_TIMEOUT) || fail_within("%s", "Lustre");
}

bool check_login_shell(const struct node *node)
{
	const char *script = read_file(format("%s/job_submit.lua", directory_of(node->conf.path)), MAX_FILE_SIZE, NULL);

	/* The script is only on the controller, so its absence here says nothing. */
	return (slurm_conf_has(&node->conf, "JobSubmitPlugins", "lua") && (!script || strstr(script, "krsi"))) ||
	       fail("--export=NONE and --get-user-env run the user's login shell outside the job; set JobSubmitPlugins=lua and use " PKGDATADIR
		    "/job_submit.lua");
}

bool check_private_tmp(const struct node *node)
{
	strings directories = slurm_private_dirs(&node->conf, node_name());

	return (contains(directories, "/tmp") && contains(directories, "/dev/shm")) ||
	       fail("jobs share /tmp or /dev/shm, so controlled jobs can't write there, as MPI must; set "
		    "JobContainerType=job_container/tmpfs in slurm.conf, and AutoBasePath=true and BasePath=/var/spool/slurm-tmp in job_container.conf");
}

static bool list_open_projects(const void *unused)
{
	glob_t found = {0};
	struct stat status;

	(void)unused;
	glob("/proj{,ect,ects}/*", GLOB_BRACE, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (stat(found.gl_pathv[i], &status) == 0 && S_ISDIR(status.st_mode) && (status.st_mode & S_IXOTH))
			puts(found.gl_pathv[i]);
	return true;
}

bool check_projects(const struct node *node)
{
	const char *output = subprocess_run(list_open_projects, NULL, SERVER_TIMEOUT);
	strings open = words(output ?: "", "\n");

	(void)node;
	if (!output)
		return fail_within("%s", "can't list the projects");
	return !open.count ||
	       fail("any user can enter %s%s, and read what a controlled job leaves there; if it holds such data, run chmod o= on it",
		    open.items[0], open.count > 1 ? format(" and %zu more", open.count - 1) : "");
}
