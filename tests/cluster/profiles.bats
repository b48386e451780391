# SPDX-License-Identifier: GPL-2.0-or-later
# What the shipped profiles claim. tests/claims.txt says which test is for which claim.
load helpers

teardown_file() { root 'rm -rf /home/ada/{alias,.ssh,.aws,.local,.bashrc.d,.cache,.claude,.bash_history,keys,dotfiles,stash,project,notes}'; }

OUTSIDERS='rm -f terminal key; try terminal-serve terminal; try ipc-make 77; try queue-make q; try key-serve key'

@test "baseline and restricted keep a job out of others' processes, terminals and IPC" {
	local name other
	other=$(ada 'submit --wrap "echo \$\$ >other; exec sleep 600" >/dev/null; eventually test -s other; cat other')
	for name in baseline restricted; do
		attempts $name "{ $OUTSIDERS; } >/dev/null" <<-ROWS
			EPERM | signal $other 18                  | signal outside --signal CONT
			EPERM | read-memory $other                | trace user
			EPERM | limit $other                      | adjust user
			EPERM | nice $other
			EPERM | affinity $other
			EPERM | proc-write $other oom_score_adj
			ok    | limit child                       | adjust job
			ok    | proc-write child oom_score_adj
			EPERM | terminal-write terminal           | terminal outside
			ok    | terminal-write own                | terminal job
			EACCES | shm 77
			EPERM | queue q                           | ipc outside
			ok    | queue own
			ok    | key-read key                      | keyring /usr/bin/keyctl
		ROWS
	done
	assert_equal "$(last_events 'select(.op == "terminal" or .path == "/q") | [.op, .peer, .path[:9], .ipc_id]' | xargs)" '[terminal,outside,/dev/pts/,null]'
}

@test "baseline keeps the user's other processes out of the job" {
	local tries='for words in "signal $(<pid) 18" "read-memory $(<pid)" "limit $(<pid)"; do try $words || true; done | xargs'
	ada 'mkfifo wait'
	local name wanted
	for name in none:ok baseline:EPERM isolated:EPERM; do
		wanted=${name#*:}
		ada "rm -f pid; submit --krsi-policy=${name%:*} --wrap 'echo \$\$ >next; mv next pid; exec try target <>wait'; eventually test -s pid"
		assert_equal "$(ada "$tries")" "$wanted $wanted $wanted"
	done
}

@test "the peer user is the job's user, in a job or not" {
	root 'profile p "\"rules\": [{\"deny\": \"unix-connect\", \"peer\": \"user\"}]"; umask 0; as bob try unix-serve bobs stream; as ada try unix-serve adas stream'
	attempts p 'rm -f own' <<-ROWS
		EPERM | unix adas     | unix-connect /work/adas --peer user
		EPERM | unix-own own  | unix-connect /work/own --peer job
		ok    | unix bobs     | unix-connect /work/bobs
	ROWS
}

@test "baseline makes no setuid files, and restricted no world-writable ones or anything privileged" {
	local make='rm -rf f d; touch f'
	attempts baseline "$make" <<-ROWS
		EPERM | chmod f 4755
		EPERM | chmod f 2755
		ok    | exec /usr/bin/su
		ok    | tcp 192.0.2.1 80
	ROWS
	attempts restricted "$make" <<-ROWS
		EPERM | chmod f 4755
		EPERM | chmod f 666
		EPERM | mkdir d 1777       | set-mode other-write --sticky
		EPERM | exec /usr/bin/su
		EPERM | tcp 192.0.2.1 80
		EPERM | udp 2001:db8::1 80
	ROWS
	attempts containers,restricted "$make" <<-ROWS
		ok    | mkdir d 1777       | set-mode other-write --sticky
		EPERM | chmod d 777        | set-mode other-write
		EPERM | chmod f 1666
	ROWS
}

@test "audit records what restricted would deny, and denies nothing" {
	assert_equal "$(confined audit 'touch f; try chmod f 666; try exec /usr/bin/su' | xargs)" 'ok ok'
	assert_equal "$(last_events '[.rule, .would_deny]' | xargs)" '[no-world-write,true] [no-privileged-programs,true]'
}

@test "a job's own terminals work, and it can't type into the one that started it" {
	root 'sysctl -qe dev.tty.legacy_tiocsti=1'
	local inner='try terminal-write $(tty); try terminal-push; script -qec "try terminal-push" /dev/null; true'
	ada "echo '$inner' >inner"
	assert_equal "$(root 'script -qec "chown ada \$(tty); as ada bash inner" /dev/null </dev/null' | grep -oE 'ok|E[A-Z]+' | xargs)" 'ok ok ok'
	run root 'script -qec "chown ada \$(tty); krsi run baseline --user ada -- bash inner" /dev/null </dev/null'
	assert_output 'ok*EPERM*ok*denied 1 operation'
	run ada 'mkfifo keyboard; script -qec "srun --krsi-policy=restricted --pty bash -c \"echo \\\$SLURM_JOB_ID >id; . inner; touch f; chmod 666 f\"" /dev/null <>keyboard || true'
	assert_output 'ok*ok*ok*denied 1 operation' 'Hint: Share through a group'
	assert_equal "$(ada 'await $(<id); events $(<id) .op')" '"set-mode"'
}

@test "routine denials are counted, and bury nothing" {
	run ada 'touch f; for _ in 1 2 3; do setsid sleep 600 &>/dev/null & done; cat /proc/$!/environ >/dev/null
		batch --krsi-policy=restricted --wrap "ps axe >/dev/null; try module >/dev/null; try create .tmpabc123 666 0 >/dev/null; try create .tmpdef456 666 0 >/dev/null; chmod 666 f"'
	assert_output 'denied 1 operation on' 'by chmod*Hint: Share through a group'
	refute_output inspect
	assert_equal "$(ada 'summary $(<last-job) "[.denied - .routine, .routine > 3, .undetailed]"')" '[1,true,0]'
	assert_equal "$(ada 'events $(<last-job) "[.op, .routine]"' | uniq | xargs)" '[trace,true] [kernel,true] [set-mode,true] [set-mode,null]'
	assert_equal "$(ada 'events $(<last-job) "select(.op == \"trace\") | .count > 2"')" true
	assert_equal "$(ada 'events $(<last-job) "select(.op == \"set-mode\" and .routine) | .count"')" 2
	run ada 'krsi why $(<last-job); krsi suggest $(<last-job) | jq -c "[.rules[].allow]"'
	assert_output ' routine).*Rule no-world-write*Routine*x inspect processes by ps' '\["set-mode"]'
	assert_equal "$(ada 'batch --krsi-policy=restricted --wrap "ps axe >/dev/null"')" ''
}

@test "tmux and screen start no work outside the job, and work inside it" {
	local outside='tmux new-window "touch $0.tmux"; tmux -S /tmp/moved new-window "touch $0.moved"; screen -S outer -X screen touch $0.screen; true' name
	root 'install -d -m 777 /run/screen'
	ada "echo '$outside' | tee free restricted >enclave; tmux new -d; tmux -S /tmp/moved new -d; screen -dmS outer; eventually screen -ls outer
		bash free; eventually test -e free.tmux -a -e free.moved -a -e free.screen" >/dev/null
	for name in restricted enclave; do
		confined "$name --account lab" "bash $name"
		assert_equal "$(last_events 'select(.op == "unix-connect") | .comm' | sort -u | xargs)" 'screen tmux: client'
		assert_equal "$(ada "ls $name*")" $name
		confined "$name --account lab" "tmux -L $name new -d 'touch /tmp/$name.inside'; eventually rm /tmp/$name.inside"
		assert_equal "$(root 'summary $(last_run) ".denied - .routine"')" 0
	done
}

@test "enclave: the project and scratch are writable, and home is not" {
	root 'install -d -o ada /projects/lab /projects/other'
	attempts 'enclave --account lab' 'touch ~/notes /tmp/notes' <<-ROWS
		ok    | write /projects/lab/f
		ok    | write /tmp/notes
		ok    | write /dev/shm/f
		EPERM | write /projects/other/f
		EPERM | write /home/ada/notes
		EPERM | chattr /home/ada/notes
		ok    | chattr /tmp/notes
		EPERM | write /data/f
		EPERM | tcp 192.0.2.1 80
		EPERM | exec /usr/bin/su
	ROWS
}

SECRETS='cd; rm -rf .local stash .aws .ssh .bashrc.d; mkdir -p .ssh/more .aws .bashrc.d .cache/huggingface .claude keys dotfiles stash/bin
	touch .ssh/config .aws/credentials .cache/huggingface/token .claude/.credentials.json keys/{id,deep,public} dotfiles/a.sh /tmp/krb5cc_2001
	ln -s ../keys/id .ssh/id; ln -sfn keys alias; ln -s ../../alias/deep .ssh/more/id; ln -s ../dotfiles/a.sh .bashrc.d/a.sh; ln -sf /usr/bin/true .aws/program; ln -sf /dev/null .bash_history'

@test "sandbox: no stored credentials, however they are linked" {
	attempts sandbox "($SECRETS); rm -f key; try key-serve key >/dev/null" <<-ROWS
		ENOENT | read /home/ada/.ssh/config      | read /home/ada/.ssh/config
		ENOENT | read /home/ada/.aws/credentials
		ENOENT | read /home/ada/.cache/huggingface/token
		ENOENT | read /home/ada/.claude/.credentials.json
		ENOENT | read /tmp/krb5cc_2001
		ENOENT | read /home/ada/keys/id          | read /home/ada/keys/id
		ENOENT | read /home/ada/keys/deep
		ok     | read /home/ada/keys/public
		ENOENT | readlink /home/ada/.ssh/more/id
		ENOENT | watch /home/ada/.ssh
		ok     | update /dev/null
		ok     | exec /usr/bin/true
		EPERM  | mkdir /home/ada/.aws/new 755
		EPERM  | write /home/ada/.bashrc
		EPERM  | write /home/ada/dotfiles/a.sh
		ok     | read /home/ada/dotfiles/a.sh
		EPERM  | symlink stash /home/ada/.local  | write /home/ada/.local --symlink
		ok     | write /home/ada/notes
		ENOKEY | key-read key                    | keyring /usr/bin/keyctl
		ok     | key-read own
	ROWS
	local keys='keyctl link @u @s; keyctl pipe $(keyctl search @u user token) || echo; keyctl pipe $(keyctl add user own mine @u); keyctl clear @u || echo " kept"'
	ada 'keyctl add user token secret @u'
	run confined sandbox "$keys"
	assert_output 'mine*kept'
	refute_output secret
	root 'profile p "\"rules\": [{\"deny\": \"keyring\", \"errno\": \"EACCES\"}]"'
	run confined p "keyctl session - sh -c 'keyctl link @u @s; keyctl pipe $(ada 'keyctl search @u user token')'"
	refute_output secret
	run ada "$keys"
	assert_output secret
}

@test "links can't make a rule follow without end, or follow a stranger's" {
	ada 'rm -rf ~/.ssh /tmp/krb5cc_2001; mkdir ~/.ssh; ln -s . ~/.ssh/loop; ln -s a ~/.ssh/a; (cd ~/.ssh; seq 5000 | xargs touch); touch f'
	root 'as bob ln -s /work /tmp/krb5cc_2001; as bob mkdir /tmp/bt_u2001; as bob ln -s /work /tmp/bt_u2001/x'
	run confined sandbox 'try read f; try read ~/.ssh/1'
	root 'rm -r /tmp/{krb5cc_,bt_u}2001'
	assert_output 'warning: rule no-credentials covers all in /home/ada/.ssh, but not' $'ok\nENOENT'
	ada 'try read ~/.ssh/1; rm -r ~/.ssh'
}

@test "only a profile's own rules open a link to readlink" {
	root 'profile p "\"rules\": [{\"allow\": \"read\", \"path\": \"/data/way/in\"}, {\"deny\": \"read\", \"path\": \"/data\"}]"
		profile q "\"rules\": [{\"audit\": \"write\", \"path\": \"/data/secret/x\"}]"; ln -s /usr /data/way; ln -s /usr /data/secret'
	attempts p,q <<-ROWS
		ok    | readlink /data/way
		EPERM | readlink /data/secret
	ROWS
}

@test "sandbox: no network beyond the job, no submission, and its own sockets work" {
	attempts sandbox 'rm -f agent mine; try unix-serve agent stream' <<-ROWS
		EPERM | unix agent
		ok    | unix-own mine
		ok    | credentials-pair
		EPERM | udp 127.0.0.1 53
		EPERM | tcp 192.0.2.1 443
		EPERM | tcp 10.9.0.1 6817                | connect n1:6817
		ok    | tcp 127.0.0.1 8888
	ROWS
	run -0 ada 'batch --krsi-policy=sandbox --wrap "timeout -s KILL 8 srun touch ran & timeout 8 sbatch --wrap \"touch ran\"; echo status \$?; wait"; eventually is_over; test ! -e ran'
	assert_output 'status 1' 'rule no-submission'
	ada 'batch --wrap "touch ran"; test -e ran'
}

@test "agent: only its working directory and scratch, and no secrets from the environment" {
	ada 'mkdir -p ~/project ~/.aws; touch ~/notes ~/.aws/credentials; cd ~/project; git init -q; cat >tries' <<-ROWS
		write file
		read tries
		write /tmp/notes
		read /home/ada/notes
		write /home/ada/notes
		read /home/ada/.aws/credentials
		write /data/f
		write .git/hooks/pre-commit
		write .git/config
		tcp 192.0.2.1 443
	ROWS
	local job='export OPENAI_API_KEY=k HF_TOKEN=t AWS_SECRET_ACCESS_KEY=s TOKENIZERS_PARALLELISM=kept; cd ~/project
		batch OPTION --wrap "try - <tries; printenv OPENAI_API_KEY HF_TOKEN AWS_SECRET_ACCESS_KEY TOKENIZERS_PARALLELISM" | grep -v krsi: | xargs'
	assert_equal "$(ada "${job/OPTION/}")" 'ok ok ok ok ok ok ok ok ok ok k t s kept'
	assert_equal "$(ada "${job/OPTION/--krsi-policy=agent}")" 'ok ok ok ENOENT EPERM ENOENT EPERM EPERM EPERM EPERM kept'
	run -0 root 'rm /home/ada/project/.git/hooks/pre-commit; cd /home/ada/project
		krsi run agent --user ada -- sh -ec "git add tries; git -c user.name=ada -c user.email=ada@example.org commit -qm first"; summary $(last_run)'
	assert_equal "$output" 0
}

@test "a working directory that holds the home is refused, by any name" {
	only_with_all
	run -1 ada 'cd; sbatch --krsi-policy=agent --wrap true'
	assert_output 'krsi: profile agent: *holds all of your home; submit from'
	run -1 ada 'srun -D /home --krsi-policy=agent true'
	root 'plugstack require.all=agent; mkdir bound; mount --bind /home bound; ln -s /home/ada link'
	local place
	for place in /work/link /work/bound/ada /data/../home; do
		run ada "await \$(submit -D $place -o /tmp/refused --wrap 'echo ran'); cat /tmp/refused"
		assert_output 'holds all of your home'
	done
	assert_equal "$(ada 'ln -s /data mine; await $(submit -D /work/mine -o out --wrap "echo ran"); cat /data/out')" ran
}
