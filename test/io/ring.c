/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * io_uring carries only batches of two or more sockets, and only on the device's thread. Other
 * tests seldom make such a batch, so these do, and count the requests that reach the ring.
 */
#include <liburing.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "os/engine.h"
#include "support/work.h"

#define CONNECTIONS 8

static atomic_uint ring_sends, ring_receives;
static _Thread_local unsigned int own_submissions;
/* While a test holds this, the devices' threads cannot wake, so their input piles up. */
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
int __real_io_uring_submit(struct io_uring *ring);
int __wrap_io_uring_submit(struct io_uring *ring);
int __real_epoll_wait(int epoll, struct epoll_event *events, int most, int timeout_ms);
int __wrap_epoll_wait(int epoll, struct epoll_event *events, int most, int timeout_ms);

int __wrap_io_uring_submit(struct io_uring *ring)
{
	own_submissions++;
	for (unsigned int at = ring->sq.sqe_head; at != ring->sq.sqe_tail; at++) {
		uint8_t opcode = ring->sq.sqes[at % OS_MAX_BATCH].opcode;

		ring_sends += opcode == IORING_OP_SEND;
		ring_receives += opcode == IORING_OP_RECV;
	}
	return __real_io_uring_submit(ring);
}

int __wrap_epoll_wait(int epoll, struct epoll_event *events, int most, int timeout_ms)
{
	int count = __real_epoll_wait(epoll, events, most, timeout_ms);

	if (timeout_ms) {
		pthread_mutex_lock(&gate);
		pthread_mutex_unlock(&gate);
	}
	return count;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static uint32_t length_of(int connection)
{
	return 1000 + 333 * (uint32_t)connection;
}

/*
 * Each connection writes a pattern of its own to the target's device, and reads it back. Returns
 * whether the ring carried a receive and a send for every one of them.
 */
static bool echo_through_ring(struct end **ends, uint64_t seed)
{
	pthread_mutex_lock(&gate);
	ring_sends = ring_receives = 0;
	for (int i = 0; i < CONNECTIONS; i++) {
		uint64_t at = 8 * KIB * i;

		fill(ends[i]->memory + at, length_of(i), seed + i);
		post(ends[i], RNIC_WR_RDMA_WRITE, .at = at, .remote_at = at, .length = length_of(i),
		     .quiet = true);
		post(ends[i], RNIC_WR_RDMA_READ, .at = at + 4 * KIB, .remote_at = at,
		     .length = length_of(i));
	}
	pthread_mutex_unlock(&gate);
	for (int i = 0; i < CONNECTIONS; i++) {
		expect_wc(ends[i]->send_cq, 0, RNIC_WC_SUCCESS);
		expect(is_filled(ends[i]->memory + 8 * KIB * i + 4 * KIB, length_of(i), seed + i));
	}
	return ring_sends >= CONNECTIONS && ring_receives >= CONNECTIONS;
}

TEST(device_thread_receives_and_sends_through_the_ring)
{
	struct end *first = open_end(.options = "io=epoll"), *target = open_end();
	struct end *ends[CONNECTIONS];
	uint64_t seed = 0;

	for (int i = 0; i < CONNECTIONS; i++) {
		ends[i] = open_end(.beside = first);
		connect_ends(ends[i], open_end(.beside = target));
	}
	/*
	 * A loaded kernel now and then delivers after send() has returned, which splits the batch.
	 */
	wait_until(echo_through_ring(ends, seed += CONNECTIONS));
	expect_text(device_attr(target->device).io_engine, "io_uring");
}

TEST(polling_thread_keeps_out_of_the_ring)
{
	struct end *first = open_end(.options = "io=epoll"), *target = open_end();
	struct end *ends[CONNECTIONS], *targets[CONNECTIONS];

	for (int i = 0; i < CONNECTIONS; i++) {
		ends[i] = open_end(.beside = first);
		targets[i] = open_end(.beside = target);
		connect_ends(ends[i], targets[i]);
		post_recv(targets[i], 1, 0, 8);
	}
	pthread_mutex_lock(&gate);
	for (int i = 0; i < CONNECTIONS; i++)
		post(ends[i], RNIC_WR_SEND, .length = 8);
	for (int i = 0; i < CONNECTIONS; i++) {
		struct rnic_wc wc;

		wait_until(rnic_poll_cq(targets[i]->recv_cq, 1, &wc) == 1);
	}
	pthread_mutex_unlock(&gate);
	expect_eq(own_submissions, 0);
}

enum outcome {
	RECEIVED,
	NOTHING_YET,
	INPUT_ENDED,
	SENT,
	SENT_IN_PART,
	PEER_GONE,
	OUTCOMES
};

/* A ring that blocked would hang this test, and one that raised SIGPIPE would kill it. */
TEST(each_transfer_of_a_batch_gets_its_own_result)
{
	struct os_transfer batch[OUTCOMES];
	struct os_engine *engine;
	int sockets[OUTCOMES][2];
	uint8_t *arrived = scratch(100);

	for (int i = 0; i < OUTCOMES; i++) {
		ok(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets[i]));
		batch[i] = (struct os_transfer){
			.socket = sockets[i][0],
			.kind = i < SENT ? OS_RECEIVE : OS_SEND,
			.length = i == SENT_IN_PART ? 32 * MIB : 100,
		};
		batch[i].data = scratch(batch[i].length);
	}
	fill(batch[SENT].data, 100, 1);
	expect_eq(write(sockets[RECEIVED][1], batch[SENT].data, 60), 60);
	ok(shutdown(sockets[INPUT_ENDED][1], SHUT_WR));
	ok(shutdown(sockets[PEER_GONE][1], SHUT_RD));

	ok(os_ring_engine_open(&engine));
	engine->transfer(engine, batch, OUTCOMES);
	expect(ring_receives == 3 && ring_sends == 3);
	expect_text(engine->name, "io_uring");
	engine->close(engine);

	expect_eq(batch[RECEIVED].result, 60);
	expect_same(batch[RECEIVED].data, batch[SENT].data, 60);
	expect_eq(batch[NOTHING_YET].result, -EAGAIN);
	expect_eq(batch[INPUT_ENDED].result, 0);
	expect_eq(batch[SENT].result, 100);
	expect_eq(read(sockets[SENT][1], arrived, 100), 100);
	expect(is_filled(arrived, 100, 1));
	expect(batch[SENT_IN_PART].result > 0 && (size_t)batch[SENT_IN_PART].result < 32 * MIB);
	expect_eq(batch[PEER_GONE].result, -EPIPE);
}
