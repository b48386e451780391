# SPDX-License-Identifier: GPL-2.0-or-later
# From a job under `learn` to its own profile.
load helpers

setup() { root 'reset_node; as ada mkdir -p /home/ada/.ssh; as ada touch /home/ada/.ssh/key'; }

# Takes what the job should print, and sbatch's options. The job is ./script.
learns() {
	run -0 ada "PATIENCE=400 batch --krsi-policy=learn ${*:2} script"
	assert_output "$1"
	ada 'krsi suggest $(<last-job) 2>notes >job.json; jq -c . job.json; cat notes; test ! -s notes; (($(jq ".rules | length" job.json) <= 25))'
	run -0 ada "PATIENCE=400 batch --krsi-policy=./job.json ${*:2} script; krsi why \$(<last-job)"
	assert_output "$1" 'denied nothing'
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
	local launcher='srun --mpi=pmix'
	[[ $(root 'srun --mpi=list 2>&1') == *pmix* ]] || launcher='mpirun --bind-to none'
	ada "cp /opt/cluster/ranks .; printf '%s\n' '#!/bin/bash' 'OMPI_MCA_pml=ob1 OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_btl=self,vader,tcp $launcher ./ranks' >script"
	learns '2 ranks, 2 on this node, sum 1' -n2
}
