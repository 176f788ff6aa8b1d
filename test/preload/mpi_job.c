/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Every rank sends to every other, at sizes that go eagerly and by rendezvous, and checks it.
 * Only mpicc knows where the header is; the linters go without.
 */
#if __has_include(<mpi.h>)
#include <mpi.h>
#include <stdio.h>

#define RANKS 4
#define MOST (1 << 18)

static int sent[RANKS * MOST], received[RANKS * MOST];

static int value(int from, int to, int index)
{
	return (index * RANKS + from) * RANKS + to;
}

static int count_errors(int rank, int count)
{
	int errors = 0;

	for (int i = 0; i < RANKS * count; i++) {
		sent[i] = value(rank, i / count, i % count);
		received[i] = -1;
	}
	MPI_Alltoall(sent, count, MPI_INT, received, count, MPI_INT, MPI_COMM_WORLD);
	for (int i = 0; i < RANKS * count; i++)
		errors += received[i] != value(i / count, rank, i % count);
	return errors;
}

int main(int argc, char **argv)
{
	int rank, size, sum = 0, errors = 0;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	if (size != RANKS)
		MPI_Abort(MPI_COMM_WORLD, 1);
	for (int count = 1; count <= MOST; count *= 4)
		errors += count_errors(rank, count);
	MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	errors += sum != RANKS * (RANKS - 1) / 2;
	printf("rank %d of %d: %s\n", rank, size, errors ? "damaged data" : "all data is right");
	MPI_Finalize();
	return errors != 0;
}
#endif
