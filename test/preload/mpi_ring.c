/* SPDX-License-Identifier: BSD-2-Clause */
/* Each rank passes its number to the next. Only mpicc knows where the header is. */
#if __has_include(<mpi.h>)
#include <mpi.h>

int main(int argc, char **argv)
{
	int rank, size, previous, heard = -1;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	previous = (rank + size - 1) % size;
	MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % size, 0, &heard, 1, MPI_INT, previous, 0,
		     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	MPI_Finalize();
	return heard != previous;
}
#endif
