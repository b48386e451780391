/* SPDX-License-Identifier: GPL-2.0-or-later */
/* krsi-peer landlock|floor ...: runs a command under the peers that have no launcher of their own. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define READING (LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define EVERYTHING ((LANDLOCK_ACCESS_FS_REFER << 1) - 1)
#define SCOPE_SIGNAL 2 /* Linux 6.12 */

static int allow(int rules, const char *path, __u64 access)
{
	struct landlock_path_beneath_attr rule = {access, open(path, O_PATH | O_CLOEXEC)};

	return (int)syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

/* As near to enclave as Landlock gets: it has no rules on modes or addresses. */
static int enter_landlock(void)
{
	__u64 handled[] = {EVERYTHING, 0, SCOPE_SIGNAL};
	int rules = (int)syscall(SYS_landlock_create_ruleset, handled, sizeof(handled), 0);

	return allow(rules, "/", READING) || allow(rules, "/tmp", EVERYTHING) || allow(rules, "/dev", EVERYTHING) ||
	       allow(rules, "/proc", EVERYTHING) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	       syscall(SYS_landlock_restrict_self, rules, 0);
}

/* `return 0` on a hook, for as long as the command runs. */
static int attach_nothing(const char *hook)
{
	const struct bpf_insn program[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}};
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_LSM_MAC,
		    .attach_btf_id = (__u32)libbpf_find_vmlinux_btf_id(hook, BPF_LSM_MAC));
	int link =
		bpf_raw_tracepoint_open(NULL, bpf_prog_load(BPF_PROG_TYPE_LSM, "floor", "GPL", program, 2, &options));

	return link < 0 || fcntl(link, F_SETFD, 0) < 0;
}

/* The same for packets, on the root cgroup. */
static int attach_pass(enum bpf_attach_type type)
{
	const struct bpf_insn program[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1},
					   {.code = BPF_JMP | BPF_EXIT}};
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = type);
	int link = bpf_link_create(bpf_prog_load(BPF_PROG_TYPE_CGROUP_SKB, "floor", "GPL", program, 2, &options),
				   open("/sys/fs/cgroup", O_RDONLY | O_CLOEXEC), type, NULL);

	return link < 0 || fcntl(link, F_SETFD, 0) < 0;
}

int main(int count, char **words)
{
	int failed = count < 3;

	if (!failed && strcmp(words[1], "landlock") == 0) {
		failed = enter_landlock();
	} else if (!failed) {
		for (char *hook = strtok(words[2], ","); hook; hook = strtok(NULL, ","))
			failed |= strcmp(hook, "packets") == 0
					  ? attach_pass(BPF_CGROUP_INET_INGRESS) | attach_pass(BPF_CGROUP_INET_EGRESS)
					  : attach_nothing(hook);
		words++;
	}
	if (!failed && words[2])
		execvp(words[2], words + 2);
	perror("krsi-peer");
	return 1;
}
