# SPDX-License-Identifier: GPL-2.0-or-later
# What researchers run, under the profiles meant for it. Each must give its result with no denial but routine ones.
load helpers

setup_file() {
	mount_software n1
	root 'mkdir -p /projects/lab; chown ada /projects/lab; modprobe -a fuse overlay; chmod 666 /dev/fuse'
}

# runs_clean CHOICE SCRIPT, as a batch job in the project.
runs_clean() {
	printf '#!/bin/bash -e\nexport PATH=%s/bin:$PATH\n%s\n' "$KRSI_SOFTWARE" "$2" | ada 'cat >job'
	run -0 ada "rm -rf /projects/lab/{*,.[!.]*}; cd /projects/lab; PATIENCE=1400 batch -A lab -c2 --krsi-policy=$1 /work/job; cp last-* /work"
	assert_equal "$(ada 'events $(<last-job) "select(.routine | not) | [.op, .path, .comm, .rule]"; summary $(<last-job) ".denied - .routine"')" 0
	assert_equal "$(ada 'cat last-status')" 0
}

IMAGE='mkdir -p root/{bin,etc,dev,proc,sys}; cp /usr/bin/busybox root/bin; ln -s busybox root/bin/sh; mkdir -m 1777 root/tmp'

@test "Jupyter Server runs a cell, and uv installs a package, under jupyter,enclave" {
	runs_clean jupyter,enclave 'python /opt/software/notebook.py
		uv venv --offline venv; uv pip install --offline --python venv $(python /opt/software/make_wheel.py); venv/bin/python -c "import answer"'
	assert_output 'the cell gave 42' 'the package gave 42'
	ada 'test ! -e ~/.jupyter -a ! -e ~/.ipython -a ! -e ~/.cache/uv'
}

@test "Apptainer builds and runs an image under containers,restricted" {
	runs_clean containers,restricted "$IMAGE"'
		apptainer build image.sif root; apptainer build --sandbox unpacked image.sif
		echo "tmp is $(stat -c %a unpacked/tmp)"; apptainer exec image.sif sh -c "echo inside \$((6 * 7))"'
	assert_output 'tmp is 1777' 'inside 42'
}

@test "podman imports an image under containers,restricted" {
	runs_clean containers,restricted "$IMAGE"'
		tar -C root -cf root.tar .; podman import root.tar localhost/answer; podman images; podman rmi -a; podman system migrate'
	assert_output 'localhost/answer *latest'
}

@test "Dask computes on a local cluster under restricted" {
	runs_clean restricted 'python /opt/software/dask_sum.py'
	assert_output 'the workers gave 285'
}

@test "huggingface_hub goes on without its saved token under sandbox" {
	local script="HF_HUB_OFFLINE=1 $KRSI_SOFTWARE/bin/python -c 'from huggingface_hub import get_token; print(get_token())'"
	assert_equal "$(ada "mkdir -p ~/.cache/huggingface; echo saved >~/.cache/huggingface/token; $script")" saved
	assert_equal "$(confined sandbox "$script")" None
}

@test "Snakemake's jobs keep the policy, though it removes every SLURM_ variable" {
	root /opt/cluster/start-accounting
	runs_clean restricted 'cp /opt/software/Snakefile .
		snakemake --executor slurm --jobs 1 --default-resources slurm_account=lab slurm_partition=main mem_mb=100 runtime=60; echo "its job had $(<policy)"'
	assert_output 'its job had restricted'
}
