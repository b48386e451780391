/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An MPI job that uses shared memory between local ranks, cross-memory attach and the network. */
#include <mpi.h>
#include <stdio.h>

#define LARGE (1 << 16)

int main(int count, char **words)
{
	static int mine[LARGE], sums[LARGE];
	int rank, size, local_size, *shared;
	MPI_Comm local;
	MPI_Win window;

	MPI_Init(&count, &words);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &local);
	MPI_Comm_size(local, &local_size);
	MPI_Win_allocate_shared(sizeof(int), sizeof(int), MPI_INFO_NULL, local, &shared, &window);
	mine[LARGE - 1] = *shared = rank;
	MPI_Allreduce(mine, sums, LARGE, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	if (rank == 0)
		printf("%d ranks, %d on this node, sum %d\n", size, local_size, sums[LARGE - 1]);
	MPI_Win_free(&window);
	return MPI_Finalize();
}
