# SPDX-License-Identifier: GPL-2.0-or-later
# From a job under `learn` to its own profile.
load helpers

setup() { root 'reset_node; as ada mkdir -p /home/ada/.ssh; as ada touch /home/ada/.ssh/key'; }

# Takes what the job should print, and sbatch's options. The job is ./script. $LEFT is what no narrow rule would allow.
learns() {
	run -0 ada "PATIENCE=400 batch --krsi-policy=learn ${*:2} script"
	assert_output "$1"
	ada 'krsi suggest $(<last-job) 2>notes >job.json; jq -c . job.json; (($(jq ".rules | length" job.json) <= 25))'
	assert_equal "$(ada 'cat notes')" "${LEFT:+krsi: note: no narrow rule would allow this: $LEFT}"
	run -0 ada "PATIENCE=400 batch --krsi-policy=./job.json ${*:2} script; krsi why \$(<last-job)"
	assert_output "$1"
	[[ ${LEFT:-} ]] || assert_output 'denied nothing'
	assert_equal "$(ada 'events $(<last-job) ".op + \" \" + .path"' | sort -u | xargs)" "${LEFT:-}"
	ada 'cat >escape' <<-'SCRIPT'
		#!/bin/bash
		for file in ~/.ssh/key /dev/tcp/192.0.2.1/2222; do (: <"$file") 2>/dev/null && echo opened || echo closed; done
	SCRIPT
	assert_equal "$(ada 'batch escape; batch --krsi-policy=./job.json escape | sed -n 1,2p' | xargs)" 'opened opened closed closed'
}

@test "learn and suggest: a C build" {
	ada 'mkdir src; echo "int two(void) { return 2; }" >src/two.c; printf "%s\n" "#include <stdio.h>" "int two(void);" "int main(void) { printf(\"built %d\\n\", two()); }" >src/main.c
		printf "%s\n" "src/main: src/main.o src/two.o" >Makefile; printf "%s\n" "#!/bin/bash" "rm -f src/*.o src/main; make -s && src/main" >script'
	learns 'built 2'
}

@test "learn and suggest: a Python script with a virtual environment" {
	only_with_all
	ada 'rm -rf ~/venv ~/results; python3 -m venv --without-pip ~/venv; mkdir ~/results; cd ~/venv/lib/python3*/site-packages; mkdir tool
		for n in {1..1500}; do echo "value = $n" >tool/m$n.py; done; cd /work; cat >job.py; printf "%s\n" "#!/bin/bash" ". ~/venv/bin/activate; python job.py" >script' <<-'PYTHON'
		import importlib, multiprocessing, os, pkgutil, tempfile, tool
		values = [importlib.import_module(f"tool.{module.name}").value for module in pkgutil.iter_modules(tool.__path__)]
		with tempfile.TemporaryDirectory() as scratch, multiprocessing.get_context("fork").Pool(2) as pool:
		    with tempfile.NamedTemporaryFile("w", dir=os.path.expanduser("~/results"), delete=False) as result:
		        result.write(str(sum(pool.map(abs, values))))
		print("least", min(values))
	PYTHON
	learns 'least 1'
}

@test "learn and suggest: an MPI job" {
	only_with_all
	local launcher='srun --mpi=pmix' LEFT=''
	[[ $(root 'srun --mpi=list 2>&1') == *pmix* ]] || launcher='mpirun --bind-to none'
	# Open MPI 5's launcher opens each mount point, to learn which has its temporary files.
	[[ $launcher == srun* ]] || root 'test ! -e /usr/bin/prte' || LEFT='read /'
	ada "cp /opt/cluster/ranks .; printf '%s\n' '#!/bin/bash' 'OMPI_MCA_pml=ob1 OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_btl=self,vader,tcp $launcher ./ranks' >script"
	learns '2 ranks, 2 on this node, sum 1' -n2
}

@test "files and programs that have one inode number are not taken for repeats, nor with full detail are a file's two names" {
	root 'mkdir /data/{a,b,c}; for dir in a b; do mount -t tmpfs none /data/$dir; cp /usr/bin/ls /data/$dir; done; mount --bind /data/a /data/c
		mkdir /data/a/link; ln /data/a/ls /data/a/link
		[[ $(stat -c %i /data/a /data/a/ls) == "$(stat -c %i /data/b /data/b/ls)" ]]
		profile p "\"rules\": [{\"audit\": \"read\", \"path\": \"/data\"}]"
		profile full "\"rules\": [{\"audit\": \"read\", \"path\": \"/data\", \"detail\": \"full\"}]"'
	confined p 'ls /data/a /data/b /data/b; /data/a/ls /data; /data/b/ls /data; /data/a/link/ls /data'
	assert_equal "$(last_events 'select(.comm == "ls") | [.exe, .path, .count]' | sort | xargs)" \
		'[/data/a/link/ls,/data,1] [/data/a/ls,/data,1] [/data/b/ls,/data,1] [/usr/bin/ls,/data/a,1] [/usr/bin/ls,/data/b,2]'
	confined full 'cat /data/{a,c,c}/ls >/dev/null'
	assert_equal "$(last_events '[.path, .count]' | sort | xargs)" '[/data/a/ls,1] [/data/c/ls,2]'
}

@test "but one program's events fold across containers" {
	root 'profile p "\"rules\": [{\"audit\": \"read\", \"path\": \"/data\"}]"; mkdir root'
	confined p 'for rank in 1 2 3; do
			unshare -Urm bash -ec "mount -t overlay -o lowerdir=/usr/bin:/usr/sbin none root; root/ls /data; touch $rank.ran; hold ranks" &
		done; eventually test -e 1.ran -a -e 2.ran -a -e 3.ran; touch ranks.go; wait'
	assert_equal "$(last_events '[.comm, .count]')" '["ls",3]'
}
