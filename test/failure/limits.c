/* SPDX-License-Identifier: BSD-2-Clause */
/* What a peer can take from a device, in memory, descriptors and time, has a limit. */
#include <sys/resource.h>
#include <unistd.h>

#include "heap.h"
#include "inject.h"
#include "io/pool.h"
#include "support/raw.h"

#define FLOOD (48 * MIB)
#define REST_MS 50
#define WHOLE_REQUEST REQUEST "40 01 0000"

static int descriptors(void)
{
	return count_entries("/proc/self/fd");
}

/* Sends Sends until TCP has taken nothing for a while, or has taken @limit bytes. */
static size_t flood(struct raw *raw, size_t limit)
{
	static uint8_t ulpdu[60000];
	size_t total = 0, size = 0, done = 0;

	for (uint32_t msn = 1, idle = 0; total < limit && idle < 200;) {
		ssize_t sent;

		if (done == size) {
			memcpy(ulpdu, hex("41 43 00*8 %08x 00*4", msn++).data, 18);
			size = frame(&raw->out, ulpdu, sizeof(ulpdu), raw->fpdu);
			done = 0;
		}
		sent = send(raw->fd, raw->fpdu + done, size - done, MSG_DONTWAIT | MSG_NOSIGNAL);
		expect(sent > 0 || errno == EAGAIN);
		idle = sent > 0 ? 0 : idle + 1;
		if (idle)
			nap();
		done += max(sent, 0);
		total += max(sent, 0);
	}
	return total;
}

TEST(sends_with_no_receive_stay_with_the_sender)
{
	struct end *end = open_end(.options = "recv-wait=forever no-crc=1");
	struct raw *raw = raw_peer_with(end, 0);

	heap_watch();
	expect(flood(raw, FLOOD) < FLOOD);
	wait_until(counters(end).recv_waits == 1);
	expect(heap_peak() <= 2 * IO_BUFFER_SIZE);
	post_recv(end, 1, 0, 60000);
	expect_recv(end, 1, 60000 - 18);
}

/* It asks for 512 MiB, and reads none. Its next request is one more than IRD. */
TEST(responses_that_are_not_read_take_no_memory)
{
	struct end *end = open_end(.size = 32 * MIB);
	struct raw *raw = raw_peer(end);

	heap_watch();
	for (uint32_t msn = 1; msn <= 17; msn++) {
		raw_send(raw, "41 41 00*4 00000001 %08x 00*4 00000001 00*8 %08zx %08x %016llx", msn,
			 32 * MIB, end->stag, BASE);
		if (msn == 16)
			wait_until(counters(end).received.read_requests == 16 &&
				   counters(end).sent.fpdus);
	}
	expect_terminate(end, true, 0x1202);
	expect(heap_peak() <= 3 * IO_BUFFER_SIZE);
	raw_reset(raw);
}

TEST(stalled_handshakes_take_a_fixed_amount)
{
	struct end *end = open_end(.options = "max-pending=8 startup-timeout=forever");
	uint16_t port = start_listening(end);
	struct raw *peers[100];
	int before = descriptors();

	heap_watch();
	for (size_t i = 0; i < ARRAY_SIZE(peers); i++) {
		inject_exempt = true;
		peers[i] = raw_connect(port);
		inject_exempt = false;
		raw_write(peers[i], "'MPA ID'");
		if (i >= 8)
			raw_expect_close(peers[i - 8]);
	}
	wait_until(descriptors() == before + 2 * 8);
	expect(heap_peak() <= (8 + 2) * (IO_BUFFER_SIZE + 8 * KIB));
	raw_probe(raw_peer(end));
}

TEST(requests_that_the_program_leaves_wait_in_the_kernel)
{
	struct end *end = open_end(.options = "max-pending=4 startup-timeout=forever");
	uint16_t port = start_listening(end);
	struct raw *peers[20];
	int before = descriptors();

	for (int i = 0; i < 20; i++) {
		peers[i] = raw_connect(port);
		raw_write(peers[i], WHOLE_REQUEST);
	}
	wait_until(descriptors() >= before + 20 + 4);
	raw_expect_silence(peers[19]);
	/* As many again may have been accepted before they had spoken. */
	expect(descriptors() <= before + 20 + 2 * 4);
	take_request(end);
}

TEST(listener_rests_while_it_has_no_descriptors)
{
	struct end *end = open_end();
	uint16_t port = start_listening(end);
	uint64_t start = now_ms();

	inject("accept4", EMFILE, 1, true);
	raw_write(raw_connect(port), WHOLE_REQUEST);
	wait_until(injected() >= 5);
	expect(now_ms() - start >= 4 * REST_MS - 1);
	inject_nothing();
	take_request(end);
}

/* The system's own limit this time, which leaves the listener room for three connections. */
TEST(stalled_handshakes_give_up_their_descriptors)
{
	struct end *end = (split(), open_end(.options = "startup-timeout=forever"));
	struct rlimit before, tight;

	expect_eq(getrlimit(RLIMIT_NOFILE, &before), 0);
	if (initiating()) {
		uint16_t port = hear();
		struct raw *oldest = raw_connect(port);

		for (int i = 0; i < 30; i++)
			raw_connect(port);
		raw_expect_close(oldest);
		start_connecting(end, port);
	} else {
		uint16_t port = start_listening(end);

		tight = before;
		tight.rlim_cur = descriptors() + 2;
		expect_eq(setrlimit(RLIMIT_NOFILE, &tight), 0);
		tell(port);
		accept_request(end);
	}
	expect_established(end);
	expect_eq(setrlimit(RLIMIT_NOFILE, &before), 0);
	exchange_sends(end);
}

enum {
	SILENT,
	TALKING,
	NOT_READING,
	MANNERS,
};

/* The program has let go of the connection, but the peer never closes. */
TEST_ROWS(closed_connection_lingers_for_a_limited_time, MANNERS)
{
	struct end *end = open_end(.options = "linger=100", .size = 32 * MIB);
	struct raw *raw = raw_peer(end);
	uint64_t start = now_ms();
	int before = descriptors();

	if (row == NOT_READING)
		post(end, RNIC_WR_RDMA_WRITE, .length = 32 * MIB);
	ok(rnic_destroy_id(end->id));
	end->id = NULL;
	while (descriptors() == before) {
		if (row == TALKING)
			send(raw->fd, "chatter", 7, MSG_DONTWAIT | MSG_NOSIGNAL);
		expect(now_ms() - start < PATIENCE_MS);
		nap();
	}
	expect(now_ms() - start >= 100);
}
