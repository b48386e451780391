#include "cli/side_doors.h"

#include "util/files.h"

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
	strings levels = words("associations limits qos safe wckeys all 1 2", " ");

	FOR_EACH(level, levels)
		if (slurm_conf_has(&node->conf, "AccountingStorageEnforce", *level))
			return true;
	return fail(
		"users can claim any account, so require.account and ${account} bind nobody; set AccountingStorageEnforce=associations");
}

bool check_core_dumps(const struct node *node)
{
	const char *pattern = read_file("/proc/sys/kernel/core_pattern", MAX_FILE_SIZE, NULL);

	(void)node;
	return !pattern || *pattern != '|' ||
	       fail("core dumps are piped to %.*s, which takes a job's memory outside it; set kernel.core_pattern to a file name",
		    (int)strcspn(pattern + 1, " \n"), pattern + 1);
}

bool check_login_shell(const struct node *node)
{
	const char *script = read_file(format("%s/job_submit.lua", directory_of(node->conf.path)), MAX_FILE_SIZE, NULL);

	/* The script is only on the controller, so its absence here says nothing. */
	return (slurm_conf_has(&node->conf, "JobSubmitPlugins", "lua") && (!script || strstr(script, "krsi"))) ||
	       fail("--export=NONE and --get-user-env run the user's login shell outside the job; set JobSubmitPlugins=lua and use " PKGDATADIR
		    "/job_submit.lua");
}
