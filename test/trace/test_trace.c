/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes traces, and reads them back with a parser of its own. */
#include <arpa/inet.h>
#include <check.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "mpa/framer.h"
#include "trace/trace.h"
#include "util/bytes.h"
#include "util/macros.h"

#define SERVER 7174
#define STREAM_MAX (1 << 20)
#define PACKETS_MAX 4096

static char path[64];
static uint8_t noise[STREAM_MAX];

/* What one port sent. */
static struct {
	uint8_t bytes[STREAM_MAX];
	size_t length;
	size_t sizes[PACKETS_MAX], count; /* of the packets with data */
	unsigned int syns, fins;
	uint32_t next_seq;
} sent;

static void setup(void)
{
	snprintf(path, sizeof(path), "/tmp/softrnic-trace-XXXXXX");
	ck_assert_int_eq(close(mkstemp(path)), 0);
	for (size_t i = 0; i < sizeof(noise); i++)
		noise[i] = (uint8_t)(i * 2654435761U >> 13);
}

static void teardown(void)
{
	unlink(path);
}

static void take_packet(const uint8_t *ip, size_t size, uint16_t port)
{
	const uint8_t *tcp = ip + 20, *payload = tcp + 4 * (tcp[12] >> 4);
	size_t length = ip + size - payload;

	ck_assert(ip[0] == 0x45 && load_be16(ip + 2) == size);
	if (load_be16(tcp) != port)
		return;
	if (tcp[13] & 2) {
		sent.syns++;
		sent.next_seq = load_be32(tcp + 4) + 1;
		return;
	}
	ck_assert_uint_eq(load_be32(tcp + 4), sent.next_seq);
	ck_assert(sent.length + length <= STREAM_MAX && sent.count < PACKETS_MAX);
	memcpy(sent.bytes + sent.length, payload, length);
	sent.length += length;
	sent.next_seq += length;
	sent.fins += tcp[13] & 1;
	if (length)
		sent.sizes[sent.count++] = length;
}

/* Also checks that the file is one section, one interface and whole packets. */
static void read_back(uint16_t port)
{
	static uint8_t block[1 << 17];
	FILE *file = fopen(path, "rb");
	size_t got;

	memset(&sent, 0, sizeof(sent));
	for (size_t i = 0; (got = fread(block, 1, 8, file)); i++) {
		size_t size = load_le32(block + 4);

		ck_assert(got == 8 && size >= 12 && size <= sizeof(block));
		ck_assert_uint_eq(fread(block + 8, 1, size - 8, file), size - 8);
		ck_assert_uint_eq(load_le32(block + size - 4), size);
		ck_assert_uint_eq(load_le32(block), i == 0 ? 0x0a0d0d0a : i == 1 ? 1 : 6);
		if (i >= 2)
			take_packet(block + 28, load_le32(block + 20), port);
	}
	fclose(file);
}

static void assert_sent(uint16_t port, const uint8_t *bytes, size_t length)
{
	read_back(port);
	ck_assert_uint_eq(sent.syns, 1);
	ck_assert_uint_eq(sent.length, length);
	ck_assert(memcmp(sent.bytes, bytes, length) == 0);
}

static struct trace *open_trace(void)
{
	struct trace *trace = NULL;

	ck_assert_int_eq(trace_open(path, &trace), 0);
	return trace;
}

/* The server's socket is an IPv6 one, as it is when it listens on every address. */
static struct trace_flow *open_flow(struct trace *trace, uint16_t local, uint16_t peer)
{
	struct sockaddr_in6 in6[2] = { { AF_INET6, .sin6_port = htons(local) },
				       { AF_INET6, .sin6_port = htons(peer) } };
	struct sockaddr_in in[2] = { { AF_INET, .sin_port = htons(local) },
				     { AF_INET, .sin_port = htons(peer) } };
	bool active = local != SERVER;
	struct trace_flow *flow = NULL;

	for (int i = 0; i < 2; i++) {
		inet_pton(AF_INET, "127.0.0.1", &in[i].sin_addr);
		inet_pton(AF_INET6, "::ffff:127.0.0.1", &in6[i].sin6_addr);
	}
	ck_assert_int_eq(trace_flow_open(trace, active ? (void *)&in[0] : (void *)&in6[0],
					 active ? (void *)&in[1] : (void *)&in6[1], active, &flow),
			 0);
	return flow;
}

static void trace_one(uint16_t port, size_t length, size_t piece)
{
	struct trace *trace = open_trace();
	struct trace_flow *flow = open_flow(trace, port, SERVER);

	for (size_t at = 0; at < length; at += piece)
		ck_assert(!trace_flow_data(flow, TRACE_SENT, noise + at, min(piece, length - at)));
	trace_flow_close(flow);
	trace_close(trace);
}

START_TEST(bytes_are_exact_and_on_disk_at_once)
{
	struct trace *trace = open_trace();
	struct trace_flow *flow = open_flow(trace, 1, SERVER);

	ck_assert(!trace_flow_data(flow, TRACE_SENT, noise, STREAM_MAX));
	ck_assert(!trace_flow_data(flow, TRACE_RECEIVED, noise + 5, 30));
	ck_assert(!trace_flow_end(flow, TRACE_SENT, false));
	ck_assert(!trace_flow_end(flow, TRACE_SENT, false));
	assert_sent(SERVER, noise + 5, 30);
	assert_sent(1, noise, STREAM_MAX);
	ck_assert_uint_eq(sent.fins, 1);
	trace_flow_close(flow);
	trace_close(trace);
}
END_TEST

START_TEST(every_frame_ends_a_packet)
{
	static uint8_t stream[STREAM_MAX] = "MPA ID Req Frame\x40\x01\x00\x03pd!";
	uint8_t reply[20] = "MPA ID Rep Frame\x40\x01";
	struct mpa_framer framer = { .crc = true, .markers = _i % 2 };
	size_t piece = _i < 2 ? STREAM_MAX : 509, ends[300] = { 23 }, length = 23, met = 0;
	struct trace *trace = open_trace();
	struct trace_flow *flow = open_flow(trace, 1, SERVER);

	for (size_t i = 1; i < ARRAY_SIZE(ends); i++) {
		length +=
			mpa_frame(&framer, &(struct span){ noise, 14 + 7 * i }, 1, stream + length);
		ends[i] = length;
	}
	reply[16] |= framer.markers << 7;
	ck_assert(!trace_flow_data(flow, TRACE_RECEIVED, reply, sizeof(reply)));
	for (size_t at = 0; at < length; at += piece)
		ck_assert(!trace_flow_data(flow, TRACE_SENT, stream + at, min(piece, length - at)));
	assert_sent(1, stream, length);
	for (size_t i = 0, at = 0; i < sent.count; i++) {
		at += sent.sizes[i];
		if (at == ends[met])
			met++;
		else /* shorter, and Wireshark would not know it for an FPDU */
			ck_assert_uint_ge(at - ends[met - 1], 20);
	}
	ck_assert_uint_eq(met, ARRAY_SIZE(ends));
	ck_assert_uint_le(sent.count, met + length / piece);
	trace_flow_close(flow);
	trace_close(trace);
}
END_TEST

START_TEST(the_start_of_a_frame_is_not_lost)
{
	trace_one(1, _i, 1);
	assert_sent(1, noise, _i);
}
END_TEST

START_TEST(processes_share_a_file)
{
	int status;

	for (uint16_t port = 1; port <= 6; port++) {
		if (fork() == 0) {
			trace_one(port, STREAM_MAX, 3000 * port);
			_exit(0);
		}
	}
	while (wait(&status) > 0)
		ck_assert_int_eq(status, 0);
	for (uint16_t port = 1; port <= 6; port++)
		assert_sent(port, noise, STREAM_MAX);
}
END_TEST

START_TEST(two_ends_record_a_connection_once)
{
	struct trace *first = open_trace(), *second = _i ? open_trace() : first;
	struct trace_flow *client = open_flow(first, 1, SERVER);
	struct trace_flow *server = open_flow(second, SERVER, 1);

	ck_assert(!trace_flow_data(client, TRACE_SENT, noise, 100));
	ck_assert(!trace_flow_data(server, TRACE_RECEIVED, noise, 100));
	assert_sent(1, noise, 100);
	trace_flow_close(server);
	trace_flow_close(client);
	trace_flow_close(open_flow(second, SERVER, 1));
	read_back(1);
	ck_assert_uint_eq(sent.syns, 2);
	if (second != first)
		trace_close(second);
	trace_close(first);
}
END_TEST

START_TEST(a_torn_block_is_cut_off)
{
	struct stat status;

	trace_one(1, 200, 100);
	ck_assert(!stat(path, &status) && !truncate(path, status.st_size - _i));
	trace_one(2, 50, 50);
	assert_sent(1, noise, 100);
	assert_sent(2, noise, 50);
}
END_TEST

START_TEST(a_full_disk_leaves_whole_blocks)
{
	struct trace *trace = open_trace();
	struct trace_flow *flow = open_flow(trace, 1, SERVER);
	struct rlimit old;
	int err;

	ck_assert(!trace_flow_data(flow, TRACE_SENT, noise, 100));
	ck_assert(signal(SIGXFSZ, SIG_IGN) != SIG_ERR && !getrlimit(RLIMIT_FSIZE, &old));
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 4096, old.rlim_max });
	err = trace_flow_data(flow, TRACE_SENT, noise, 9000);
	setrlimit(RLIMIT_FSIZE, &old);
	ck_assert_int_eq(err, -EFBIG);
	assert_sent(1, noise, 100);
	trace_flow_close(flow);
	trace_close(trace);
}
END_TEST

/* An Interface Statistics Block, which a later version might write; or another file's start. */
START_TEST(other_blocks_are_never_cut_off)
{
	uint8_t block[28] = { [4] = sizeof(block), [24] = sizeof(block) };
	struct stat before, after;
	struct trace *trace = NULL;
	FILE *file;

	trace_one(1, 100, 100);
	store_le32(block, _i ? 0x0a0d0d0a : 5);
	file = fopen(path, "a");
	ck_assert(fwrite(block, sizeof(block), 1, file) && !fclose(file) && !stat(path, &before));
	ck_assert_int_eq(trace_open(path, &trace), _i ? -EEXIST : 0);
	trace_close(trace);
	ck_assert(!stat(path, &after));
	ck_assert_int_eq(after.st_size, before.st_size);
}
END_TEST

START_TEST(other_files_are_left_alone)
{
	FILE *file = fopen(path, "w");
	struct trace *trace;
	struct stat status;

	ck_assert(fputs("notes", file) >= 0 && !fclose(file));
	ck_assert_int_eq(trace_open(path, &trace), -EEXIST);
	ck_assert(!stat(path, &status) && status.st_size == 5);
	ck_assert(!unlink(path) && !mkfifo(path, 0600));
	ck_assert_int_eq(trace_open(path, &trace), -ESPIPE);
}
END_TEST

int main(void)
{
	Suite *suite = suite_create("trace");
	TCase *tests = tcase_create("trace");
	SRunner *runner = srunner_create(suite);
	int failed;

	tcase_set_timeout(tests, 60);
	tcase_add_checked_fixture(tests, setup, teardown);
	tcase_add_test(tests, bytes_are_exact_and_on_disk_at_once);
	tcase_add_loop_test(tests, every_frame_ends_a_packet, 0, 4);
	tcase_add_loop_test(tests, the_start_of_a_frame_is_not_lost, 1, 24);
	tcase_add_test(tests, processes_share_a_file);
	tcase_add_loop_test(tests, two_ends_record_a_connection_once, 0, 2);
	tcase_add_loop_test(tests, a_torn_block_is_cut_off, 1, 172);
	tcase_add_test(tests, a_full_disk_leaves_whole_blocks);
	tcase_add_loop_test(tests, other_blocks_are_never_cut_off, 0, 2);
	tcase_add_test(tests, other_files_are_left_alone);
	suite_add_tcase(suite, tests);
	srunner_run_all(runner, CK_NORMAL);
	failed = srunner_ntests_failed(runner);
	srunner_free(runner);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
