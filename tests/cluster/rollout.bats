# SPDX-License-Identifier: GPL-2.0-or-later
# include=, exemptions, and last good copies. with_accounting.bats has QOS.
load helpers

setup() { root 'reset_node; rm -rf /var/lib/krsi/last-good /etc/slurm/krsi.d; mkdir /etc/slurm/krsi.d; plugstack "include=krsi.d/*.conf"'; }

arguments() { root 'cat >/etc/slurm/krsi.d/site.conf' <<<"$*"; }
policy_of() { root "as $1 srun -Q ${*:2} sh -c 'echo \${SLURM_KRSI_POLICY:-none}'"; }

@test "an account names its profile, which must be the site's, and a reservation adds its own" {
	arguments 'require.all=${account} require.reservation.res*=restricted'
	root 'profile lab "\"include\": \"baseline\""; scontrol create reservation=res1 start=now duration=10 users=ada nodes=n1 flags=ignore_jobs'
	run -0 root 'trap "eventually scontrol delete reservation=res1" EXIT; start_held -A LAB --reservation=res1
		as ada scontrol update job=$(<id) reservation=; krsi refresh --local $(<id); krsi status; end_held'
	assert_output 'up to date' lab,restricted
	assert_equal "$(policy_of ada -A lab)" lab
	run ! policy_of ada -A audit
	assert_output "is refused*the site has no profile 'audit'"
	run ! policy_of ada -A ../krsi/lab
	assert_output "can't name a profile"
}

@test "an exemption is on record, and no option or variable gains one" {
	arguments 'require.all=restricted exempt.user.bob=restricted exempt.reservation.r=restricted exempt.partition.secure=restricted'
	root 'as bob touch f; as bob batch --wrap "chmod 666 f"; [[ $(stat -c %a f) == 666 ]]'
	run -0 root 'as bob krsi why $(<last-job); summary $(<last-job) .exempted'
	assert_output 'had no policy' 'Exempt from: restricted, by exempt.user.bob=restricted' '"name":"restricted"'
	assert_equal "$(policy_of bob --krsi-policy=restricted)" restricted
	run -0 ada 'USER=bob LOGNAME=bob SLURM_JOB_USER=bob SLURM_JOB_RESERVATION=r SLURM_JOB_PARTITION=secure SPANK_SLURM_JOB_USER=bob \
		SLURM_SPANK_SLURM_JOB_RESERVATION=r srun -Q --krsi-policy=none printenv SLURM_KRSI_POLICY'
	assert_equal "$output" restricted
	run -0 root 'rm last-job; start_held; as ada scontrol update job=$(<id) partition=secure || true; krsi refresh --local $(<id)
		as ada srun --jobid=$(<id) --overlap printenv SLURM_KRSI_POLICY; end_held'
	assert_output $'up to date\nrestricted'
}

@test "breaking a required profile fails no queued job where there is a good copy, and shows" {
	only_with_all
	local before
	arguments 'require.all=site require.account.new=new'
	root 'touch /data/x; as ada try read /data/x; profile new "\"include\": \"baseline\""
		profile part "\"rules\": [{\"deny\": \"read\", \"path\": \"/data/x\"}]"; profile site "\"include\": \"part\""; krsi doctor --quick
		as ada submit --hold -o out --wrap "try read /data/x; true" >id; profile part "\"rules\": [{\"deny\": \"raed\"}]"'
	before=$(metric 'fallbacks_total{of="profile"}')
	run -0 root 'scontrol release $(<id); await $(<id); cat out; summary $(<id) ".profiles[0].fallback"; krsi doctor --quick; journalctl -t krsi -p err -n1 -o cat'
	assert_output "warning: *part.json:1: *last good copy of site*EPERM*true*ok: *but jobs get older rules*job *last good copy of site"
	assert_equal "$(metric 'fallbacks_total{of="profile"}') $(metric 'required_profiles{state="fallback"}')" "$((before + 1)) 1"
	# The job's choice may include the broken file too, but gets no copy of its own.
	assert_equal "$(ada 'unchecked part srun -Q printenv SLURM_KRSI_POLICY 2>/dev/null')" site,part
	run ! root 'echo "{" >/etc/slurm/krsi/other.json; as ada unchecked other srun true'
	assert_output 'is refused'

	root 'rm /var/lib/krsi/last-good/*/new.json; echo "{" >/etc/slurm/krsi/new.json'
	run ! policy_of ada -A new
	assert_output 'is refused*new.json'
	run -1 root 'krsi doctor --quick'
	assert_output 'jobs would be refused: profile new'
	assert_equal "$(metric 'required_profiles{state="refusal"}')" 1
}

@test "the last good line keeps what its files held" {
	arguments require.all=baseline
	assert_equal "$(policy_of ada)" baseline
	root 'rm /etc/slurm/krsi.d/*'
	run -0 policy_of ada
	assert_output 'no file matches*last good line*baseline'
	assert_equal "$(metric line_is_good)" 0
}
