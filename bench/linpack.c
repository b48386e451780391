/* SPDX-License-Identifier: GPL-2.0-or-later */
/* krsi-linpack N: HPL's computation on one process: solves a random dense system by LU with pivoting, and checks it. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define TOLERANCE 1e-6

/* Each row ends with its right-hand side. */
static void eliminate(double **rows, long size)
{
	for (long column = 0; column < size; column++) {
		for (long row = column + 1; row < size; row++) {
			if (fabs(rows[row][column]) > fabs(rows[column][column])) {
				double *larger = rows[row];

				rows[row] = rows[column];
				rows[column] = larger;
			}
		}
		for (long row = column + 1; row < size; row++) {
			double factor = rows[row][column] / rows[column][column];

			for (long i = column; i <= size; i++)
				rows[row][i] -= factor * rows[column][i];
		}
	}
}

int main(int count, char **words)
{
	long size = count == 2 ? strtol(words[1], NULL, 10) : 0;
	double *cells = size > 0 ? calloc((size_t)(size * (size + 1)), sizeof(*cells)) : NULL, error = 0;
	double **rows = cells ? calloc((size_t)size, sizeof(*rows)) : NULL;

	for (long row = 0; rows && row < size; row++) {
		rows[row] = cells + row * (size + 1);
		for (long i = 0; i < size; i++) /* the solution is all ones */
			rows[row][size] += rows[row][i] = drand48() - 0.5;
	}
	if (rows)
		eliminate(rows, size);
	for (long row = size - 1; rows && row >= 0; row--) {
		for (long i = row + 1; i < size; i++)
			rows[row][size] -= rows[row][i] * rows[i][size];
		rows[row][size] /= rows[row][row];
		error += fabs(rows[row][size] - 1);
	}
	free(cells);
	error += !rows;
	free(rows);
	return error > TOLERANCE;
}
