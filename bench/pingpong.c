/* SPDX-License-Identifier: GPL-2.0-or-later */
/* krsi-pingpong NAME: on two MPI ranks, prints NAME and the nanoseconds that a byte took one way, in each batch. */
#include <mpi.h>
#include <stdio.h>

#define BATCHES 31
#define ROUND_TRIPS 20

int main(int count, char **words)
{
	char byte = 0;
	int rank;

	MPI_Init(&count, &words);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (int batch = 0; batch <= BATCHES; batch++) {
		double start = MPI_Wtime();

		for (int turn = 0; turn < 2 * ROUND_TRIPS; turn++) {
			if (turn % 2 == rank)
				MPI_Send(&byte, 1, MPI_CHAR, !rank, 0, MPI_COMM_WORLD);
			else
				MPI_Recv(&byte, 1, MPI_CHAR, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		}
		if (batch && !rank) /* the first connects */
			printf("%s %.1f\n", words[1], (MPI_Wtime() - start) * 1e9 / (2 * ROUND_TRIPS));
	}
	return MPI_Finalize();
}
