# SPDX-License-Identifier: GPL-2.0-or-later
# What users give to --krsi-policy: lists and their own files, and how a choice follows the work.
load helpers

MINE='{"version": 1, "include": "restricted", "rules": [{"id": "mine", "deny": "write", "path": "/data/no"}, {"allow": "connect", "to": "192.0.2.1:80"}]}'
TRIES='try write /data/no; try tcp 192.0.2.1 80; try tcp 192.0.2.1 81; true'

@test "a user's own profile travels with the job, through sbatch, salloc and srun" {
	ada "echo '$MINE' | tee mine.json >~/mine.json; echo '$TRIES' >tries"
	assert_equal "$(ada 'srun bash tries' | xargs)" 'ok ok ok'
	run ada 'cp mine.json edited.json; id=$(submit -H -o out --krsi-policy=./edited.json --wrap "printenv SLURM_KRSI_POLICY; srun bash tries"); echo $id >id
		echo broken >edited.json; scontrol release $id; await $id; cat out'
	assert_output $'user:edited\nEPERM\nok\nEPERM\n'
	assert_equal "$(ada 'summary $(<id) ".profiles[0] | [.name, (.sha256 | length)]"; events $(<id) "[.profile, .rule]"' | xargs)" \
		'[user:edited,64] [user:edited,mine] [user:edited,otherwise-connect]'
	assert_equal "$(ada 'srun --krsi-policy=~/mine.json bash tries 2>/dev/null; rm ~/mine.json' | xargs)" 'EPERM ok EPERM'
	assert_equal "$(ada 'salloc -Q --krsi-policy=./mine.json sh -c "cd /; srun bash /work/tries" 2>/dev/null' | xargs)" 'EPERM ok EPERM'
	run ada 'cp mine.json other.json; salloc -Q --krsi-policy=./mine.json sh -c "srun --krsi-policy=./mine.json echo same; srun --krsi-policy=./other.json echo other" || true'
	assert_output $'same\n' "this step asks for policy './other.json'"
}

@test "several profiles each apply, with the blocks in front, and loosen no requirement" {
	ada "echo '$MINE' >mine.json; echo 'rm -rf d; try mkdir d 1777; $TRIES' >tries"
	assert_equal "$(ada 'bash tries' | xargs)" 'ok ok ok ok'
	local job='srun --krsi-policy="./mine.json, containers,baseline" bash -c "printenv SLURM_KRSI_POLICY; . tries" 2>/dev/null'
	assert_equal "$(ada "$job" | xargs)" 'containers+user:mine,containers+baseline ok EPERM ok EPERM'
	root 'plugstack require.all=restricted'
	assert_equal "$(ada "$job" | xargs)" 'restricted,containers+user:mine,containers+baseline EPERM EPERM EPERM EPERM'
}

@test "a user's profile can't crowd out a required one's events, or set what it removes" {
	only_with_all
	root 'profile site "\"rules\": [{\"deny\": \"write\", \"path\": \"/data\"}], \"environment\": {\"unset\": \"SECRET*\", \"set\": {\"WHO\": \"\${user}.\${uid}\"}}"; plugstack require.all=site'
	ada 'echo "{\"version\": 1, \"rules\": [{\"deny\": \"write\", \"path\": \"/work/no\"}],
		\"environment\": {\"set\": {\"SECRET_2\": \"mine\", \"WHO\": \"mine\"}, \"default\": {\"GIVEN\": \"mine\", \"CACHE\": \"\${scratch}/cache\"}}}" >mine.json; mkdir no'
	run ada 'SECRET_1=x GIVEN=given batch --krsi-policy=./mine.json --wrap "printenv SECRET_1 SECRET_2 WHO GIVEN; mkdir -p \$CACHE/closed/inner; chmod 500 \$CACHE/closed; stat -c %a \$CACHE/..; echo \$CACHE >cache
		{ seq -f \"write no/%g\" 1200; seq -f \"write /data/%g\" 700; } | try - >/dev/null" | grep -v krsi:'
	assert_equal "$(xargs <<<"$output")" 'ada.2001 given 700'
	assert_equal "$(ada 'events $(<last-job) .profile | sort | uniq -c; summary $(<last-job)' | xargs)" '700 site 192 user:mine 1900'
	ada 'grep -E "^/tmp/krsi-[0-9a-f]{16}/cache$" cache; test ! -e $(dirname $(<cache))'
}

@test "a mistake fails at submission, and a forged file fails only its job" {
	run -1 ada 'printf "{\"version\": 1,\n \"rules\": [{\"deny\": \"wirte\"}]}" >mine.json; sbatch --krsi-policy=./mine.json --wrap true'
	assert_output "krsi: ./mine.json:2: unknown operation 'wirte'; did you mean 'write'?"
	local forge='unchecked user:mine:$(base64 -w0 mine.json) batch --wrap "echo ran"; cat last-status'
	run ada "$forge"
	assert_output "is refused: *user:mine:2: unknown operation 'wirte'" $'\n1'
	refute_output setreuid
	refute_output failed
	ada 'echo "{\"version\": 1}" >mine.json'
	assert_equal "$(ada "$forge" | xargs)" 'ran 0'
	root 'plugstack user_profiles=no'
	run ada "$forge"
	assert_output 'is refused: this site has user_profiles=no'
	run ! ada 'sbatch --krsi-policy=./mine.json --wrap true'
}

@test "what will certainly fail is refused at submission" {
	run -1 ada 'sbatch --krsi-policy=enclave --wrap true'
	assert_output 'this job has no account; give one with --account'
	run -1 ada 'salloc --krsi-policy=enclave true'
	assert_equal "$(ada 'cd /tmp; printf "#!/bin/sh\n#SBATCH --krsi-policy=enclave\n#SBATCH -A lab\nsrun --krsi-policy=enclave echo ran" | batch')" ran
	root 'profile p "\"rules\": [{\"allow\": \"exec\", \"signed_by\": \"missing\"}]"; profile broken "\"rules\": 1"'
	run -1 ada 'srun --krsi-policy=p true'
	assert_output "missing.manifest is missing"
	run -1 ada 'sbatch --krsi-policy=baseline,broken --wrap true'
	assert_output "broken.json:1: 'rules' must be a list"
	run -1 root 'sbatch --krsi-policy=baseline --wrap true'
	assert_output "root's jobs can't be confined"
	ada is_over
}

@test "a job that submits another passes its choice on, whatever is done to the environment" {
	ada "echo '$MINE' >mine.json; cat >submits" <<-'SCRIPT'
		echo '{"version": 1}' >mine.json
		sbatch -o inner --wrap "try write /data/no"
		env -i PATH=$PATH sbatch -o bare --wrap "try write /data/no"
		env -i PATH=$PATH srun try write /data/no >step 2>/dev/null
		sbatch -o other --krsi-policy=none --wrap "try write /data/no"
		printf '#!/bin/sh\n#SBATCH --krsi-policy=baseline\nprintenv SLURM_KRSI_POLICY' | sbatch -o script
		hold a
	SCRIPT
	ada 'submit --krsi-policy=./mine.json --wrap "bash submits"; eventually test -e a.held'
	root 'as ada grep -q ^user:mine: /run/krsi/choices/*; not as bob cat /run/krsi/choices/*; touch a.go; eventually is_over'
	assert_equal "$(root 'head -qn1 inner bare step other script; ls /run/krsi/choices' | xargs)" 'EPERM EPERM EPERM ok baseline'
}
