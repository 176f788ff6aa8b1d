/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Four ranks run collectives and one-sided calls, at sizes that go eagerly and by rendezvous, and
 * check every word. Only mpicc knows where the header is; the linters go without.
 */
#if __has_include(<mpi.h>)
#include <mpi.h>
#include <stdio.h>

#define RANKS 4
#define MOST (1 << 18)
#define TICKETS 5

static int sent[RANKS * MOST], received[RANKS * MOST];
static int rank, errors;

static void expect(const char *call, int index, long got, long wanted)
{
	if (got != wanted && errors++ < 10)
		printf("rank %d: %s left %ld in word %d, not %ld\n", rank, call, got, index,
		       wanted);
}

static int value(int from, int to, int index)
{
	return (index * RANKS + from) * RANKS + to;
}

static int sum_for(int to, int index)
{
	int sum = 0;

	for (int from = 0; from < RANKS; from++)
		sum += value(from, to, index);
	return sum;
}

/* Each buffer has a part of @count words for each rank. */
static void refill(int count)
{
	for (int i = 0; i < RANKS * count; i++) {
		sent[i] = value(rank, i / count, i % count);
		received[i] = -1;
	}
}

static void expect_from_each(const char *call, const int *words, int to, int count)
{
	for (int i = 0; i < RANKS * count; i++)
		expect(call, i, words[i], value(i / count, to, i % count));
}

static void check_collectives(int count)
{
	refill(count);
	MPI_Alltoall(sent, count, MPI_INT, received, count, MPI_INT, MPI_COMM_WORLD);
	expect_from_each("MPI_Alltoall", received, rank, count);

	refill(count);
	MPI_Allgather(sent, count, MPI_INT, received, count, MPI_INT, MPI_COMM_WORLD);
	expect_from_each("MPI_Allgather", received, 0, count);

	MPI_Allreduce(sent, received, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	MPI_Bcast(sent, count, MPI_INT, 1, MPI_COMM_WORLD);
	for (int i = 0; i < count; i++) {
		expect("MPI_Allreduce", i, received[i], sum_for(0, i));
		expect("MPI_Bcast", i, sent[i], value(1, 0, i));
	}
}

/* The window is over `received`. What each rank puts in the others' windows, it then gets back. */
static void check_one_sided(MPI_Win window, int count)
{
	refill(count);
	MPI_Win_fence(0, window);
	for (int to = 0; to < RANKS; to++)
		MPI_Put(sent + to * count, count, MPI_INT, to, rank * count, count, MPI_INT,
			window);
	MPI_Win_fence(0, window);
	expect_from_each("MPI_Put", received, rank, count);

	for (int i = 0; i < RANKS * count; i++)
		sent[i] = -1;
	for (int to = 0; to < RANKS; to++)
		MPI_Get(sent + to * count, count, MPI_INT, to, rank * count, count, MPI_INT,
			window);
	MPI_Win_fence(0, window);
	for (int i = 0; i < RANKS * count; i++)
		expect("MPI_Get", i, sent[i], value(rank, i / count, i % count));

	/* The first part already holds rank 0's share of the sum. */
	for (int to = 0; rank && to < RANKS; to++)
		MPI_Accumulate(sent + to * count, count, MPI_INT, to, 0, count, MPI_INT, MPI_SUM,
			       window);
	MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
	for (int i = 0; i < count; i++)
		expect("MPI_Accumulate", i, received[i], sum_for(rank, i));
}

/* All ranks draw tickets from one word of rank 0's, and race to claim another. */
static void check_atomics(void)
{
	static long words[2];
	long one = 1, unclaimed = 0, claim = rank + 1, old, drawn = 0, winners;
	MPI_Win window;

	MPI_Win_create(words, sizeof(words), sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
	MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
	for (int i = 0; i < TICKETS; i++) {
		MPI_Fetch_and_op(&one, &old, MPI_LONG, 0, 0, MPI_SUM, window);
		MPI_Win_flush(0, window);
		drawn |= 1L << old;
	}
	MPI_Compare_and_swap(&claim, &unclaimed, &old, MPI_LONG, 0, 1, window);
	MPI_Win_unlock(0, window);
	winners = old == unclaimed;
	MPI_Allreduce(MPI_IN_PLACE, &drawn, 1, MPI_LONG, MPI_BOR, MPI_COMM_WORLD);
	MPI_Allreduce(MPI_IN_PLACE, &winners, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
	MPI_Win_free(&window);
	expect("MPI_Fetch_and_op", 0, drawn, (1L << RANKS * TICKETS) - 1);
	expect("MPI_Compare_and_swap", 1, winners, 1);
}

int main(int argc, char **argv)
{
	MPI_Win window;
	int size;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	if (size != RANKS)
		MPI_Abort(MPI_COMM_WORLD, 1);
	for (int count = 1; count <= MOST; count *= 8)
		check_collectives(count);
	MPI_Win_create(received, sizeof(received), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD,
		       &window);
	for (int count = 1; count <= MOST; count *= 64)
		check_one_sided(window, count);
	MPI_Win_free(&window);
	check_atomics();
	printf("rank %d of %d: %s\n", rank, size, errors ? "damaged data" : "all data is right");
	MPI_Finalize();
	return errors != 0;
}
#endif
