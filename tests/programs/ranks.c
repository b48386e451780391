/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * ranks [NAME FILE...]: an MPI job that uses shared memory between local ranks, cross-memory attach and the network.
 * With a name, it makes NAME.held and keeps talking until NAME.go exists, and says which files it could read.
 */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define LARGE (1 << 16)

static void try_files(char *results, char **files)
{
	for (; *files; files++)
		strcat(results, fopen(*files, "r") ? " ok" : " denied");
}

static void hold(const char *name, char **files)
{
	char before[256] = "", after[256] = "", path[256];
	int goes = 0;

	try_files(before, files);
	snprintf(path, sizeof(path), "%s.held", name);
	fclose(fopen(path, "w"));
	snprintf(path, sizeof(path), "%s.go", name);
	while (!goes) {
		usleep(300000);
		goes = access(path, F_OK) == 0;
		MPI_Allreduce(MPI_IN_PLACE, &goes, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
	}
	try_files(after, files);
	printf("before:%s; after:%s\n", before, after);
}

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
	if (count > 1)
		hold(words[1], words + 2);
	mine[LARGE - 1] = *shared = rank;
	MPI_Allreduce(mine, sums, LARGE, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	if (rank == 0)
		printf("%d ranks, %d on this node, sum %d\n", size, local_size, sums[LARGE - 1]);
	MPI_Win_free(&window);
	return MPI_Finalize();
}
