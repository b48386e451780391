# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# What researchers run, from conda-forge and PyPI, on a second disk for the guests of `scripts/test software`.

SOFTWARE=$CACHE/software/env
CONDA_PACKAGES=(python=3.12 pip apptainer squashfuse fuse-overlayfs jupyter_server ipykernel dask-core distributed uv mpich mpi4py pytorch-cpu)
PIP_PACKAGES=(snakemake snakemake-executor-plugin-slurm huggingface_hub)

# The guest mounts it at the same path, since its programs have that built in.
make_software() {
	local disk=$CACHE/software/software.img stamp="${CONDA_PACKAGES[*]} ${PIP_PACKAGES[*]}" log=$CACHE/software.log
	[[ -f $disk.stamp && $(<"$disk.stamp") == "$stamp" ]] && return
	command -v micromamba >/dev/null || die "the software guest needs micromamba on root's PATH"
	step "Installing $stamp"
	rm -rf "$SOFTWARE" "$disk"
	mkdir -p "${disk%/*}"
	logged "$log" micromamba create -y -p "$SOFTWARE" --override-channels -c conda-forge "${CONDA_PACKAGES[@]}"
	logged "$log" "$SOFTWARE/bin/python" -m pip install --no-compile "${PIP_PACKAGES[@]}"
	# Under emulation, this optional package would triple the time that Jupyter takes to start.
	rm -rf "$SOFTWARE"/lib/python3.12/site-packages/rfc3987_syntax
	"$SOFTWARE/bin/python" -m compileall -qq -j0 --invalidation-mode unchecked-hash -f -x /tests/ "$SOFTWARE/lib/python3.12" || true
	logged "$log" mke2fs -t ext4 -O ^has_journal -d "$SOFTWARE" "$disk" 5G
	echo "$stamp" >"$disk.stamp"
}
