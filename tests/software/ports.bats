# SPDX-License-Identifier: GPL-2.0-or-later
# Programs that talk between two nodes, with private ports. Each must give its result with no denial but routine ones.
load helpers

setup_file() {
	need_n2
	mount_software n1
	mount_software n2
	ada 'mkdir -p /proj/lab'
}

# gives OUTPUT SCRIPT, as a batch job on both nodes, under each choice.
gives() {
	local choice node
	printf '#!/bin/bash -e\nexport PATH=%s/bin:$PATH\n%s\n' "$KRSI_SOFTWARE" "$2" | ada 'cat >/proj/lab/job'
	for choice in isolated private-ports,restricted; do
		run -0 ada "cd /proj/lab; PATIENCE=700 batch -p pair -N2 -n2 --krsi-policy=$choice job"
		assert_output "$1"
		for node in n1 n2; do
			assert_equal "$(on $node 'id=$(</proj/lab/last-job); events $id "select(.routine | not)"; summary $id ".denied - .routine"')" 0
		done
	done
}

@test "MPICH" {
	gives 'n1 n2' 'FI_PROVIDER=tcp FI_TCP_IFACE=eth1 UCX_NET_DEVICES=eth1 mpiexec -iface eth1 -n 2 python -c "
from mpi4py import MPI
names = MPI.COMM_WORLD.allgather(MPI.Get_processor_name())
print(*names if \"MPICH\" in MPI.Get_library_version() else ())"'
}

@test "Dask" {
	gives 'the workers gave 285' 'dask scheduler --host n1 --no-dashboard &>scheduler.log &
		srun dask worker n1:8786 --nthreads 1 --no-nanny --no-dashboard --death-timeout 600 &>workers.log &
		python /opt/software/dask_sum.py n1:8786'
}

@test "PyTorch's gloo" {
	gives 'the ranks gave 3' 'GLOO_SOCKET_IFNAME=eth1 srun python /opt/software/gloo_sum.py'
}
