/* SPDX-License-Identifier: BSD-2-Clause */
/* "transport shm": who gets it, and how it bears a peer that is hostile, dead, stopped or idle. */
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/raw.h"

/* Check has a macro of the same name as the library's. */
#undef fail
#include "cm/connection.h"
#include "io/shm.h"
#include "io/shm_ring.h"

#define SHM "transport=shm"

static char line[1024];
/* After so many true answers, every peer seems to be another user. */
static _Atomic int true_answers = INT_MAX;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
int __real_getsockopt(int fd, int level, int name, void *value, socklen_t *size);
int __wrap_getsockopt(int fd, int level, int name, void *value, socklen_t *size);

int __wrap_getsockopt(int fd, int level, int name, void *value, socklen_t *size)
{
	int result = __real_getsockopt(fd, level, name, value, size);

	if (!result && level == SOL_SOCKET && name == SO_PEERCRED && true_answers-- <= 0)
		((struct ucred *)value)->uid++;
	return result;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void keep_line(void *context, enum rnic_log_level level, const char *message)
{
	if (strstr(message, "connected"))
		snprintf(line, sizeof(line), "%s", message);
}

/* Returns how many of these memories the process has, and the rings of the last. */
static int find_rings(struct shm_ring **rings)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char text[512];
	int count = 0;

	expect(maps);
	while (fgets(text, sizeof(text), maps)) {
		if (!strstr(text, "softrnic-shm"))
			continue;
		*rings = (struct shm_ring *)(uintptr_t)strtoull(text, NULL, 16);
		count++;
	}
	fclose(maps);
	return count;
}

static int count_memories(void)
{
	return find_rings(&(struct shm_ring *){ NULL });
}

static const struct {
	const char *options[2], *said[2];
} wishes[] = {
	{ { SHM, SHM }, { "over shared memory", "over shared memory" } },
	{ { SHM " rtr=none", SHM " send-first=0" },
	  { "over shared memory", "over shared memory" } },
	{ { SHM, "transport=tcp" }, { "over TCP: the peer did not ask", "MULPDU" } },
	{ { "transport=tcp", SHM }, { "MULPDU", "over TCP: the peer did not ask" } },
};

TEST_EACH(both_ends_must_ask_and_the_log_says_which, wishes)
{
	struct end *end;
	int descriptors;

	split();
	end = open_end(.options = wishes[row].options[!initiating()]);
	ok(rnic_set_logger(end->device, keep_line, NULL));
	connect_pair(end);
	exchange_sends(end);
	hand_over(end);
	expect_text(line, wishes[row].said[!initiating()]);
	expect_eq(count_memories(), row < 2);
	descriptors = count_entries("/proc/self/fd");
	meet();
	if (initiating())
		ok(rnic_disconnect(end->id));
	expect_disconnected(end, 0);
	wait_until(count_memories() == 0 && count_entries("/proc/self/fd") == descriptors - 1);
}

TEST(a_peer_that_has_not_asked_sees_plain_mpa)
{
	struct end *end = open_end(.options = SHM);
	struct raw *raw = raw_responder(end);

	raw_read(raw, REQUEST "50 02 0004 .... ....");
	raw_expect_silence(raw);
	raw_probe(raw_peer(open_end(.options = SHM)));
}

TEST(another_user_stays_on_tcp)
{
	bool is_root = geteuid() == 0 && seteuid(1) == 0 && seteuid(0) == 0;
	struct end *end;

	/* Only root can be two users, so for anyone else the kernel's answer is changed. */
	if (!is_root)
		true_answers = 0;
	if (split() && is_root)
		expect_eq(seteuid(1), 0);
	end = open_end(.options = SHM);
	ok(rnic_set_logger(end->device, keep_line, NULL));
	connect_pair(end);
	exchange_sends(end);
	hand_over(end);
	expect_text(line, "another user's");
	expect_eq(count_memories(), 0);
	expect(!is_root || seteuid(0) == 0);
}

/* This is the fate of a program that gives up its privileges while it connects. */
TEST(an_offer_that_is_passed_over_ends_the_connection)
{
	struct end *from = open_end(.options = SHM);
	struct end *to = open_end(.options = SHM " startup-timeout=forever");

	start_connecting(from, start_listening(to));
	take_request(to);
	true_answers = 1;
	ok(rnic_accept(to->id, to->qp, NULL));
	expect_event(to->channel, RNIC_EVENT_CONNECT_ERROR, -EPROTO);
	rnic_describe_id(to->id, line, sizeof(line));
	expect_text(line, "has stayed on TCP");
}

/* Neither program polls, so each ring that fills or empties needs a wake-up. */
TEST(messages_larger_than_the_ring_go_both_ways_with_no_call)
{
	const size_t size = (size_t)5 * SHM_RING_SIZE;
	struct end *end = open_pair(.options = SHM, .size = 3 * size);

	fill(end->memory, size, initiating());
	hand_over(end);
	post(end, RNIC_WR_RDMA_WRITE, .length = size, .remote_at = size);
	post(end, RNIC_WR_RDMA_READ, .length = size, .at = 2 * size);
	wait_until(cq_attr(end->send_cq).count == 2);
	hand_over(end);
	expect(is_filled(end->memory + size, size, !initiating()));
	expect(is_filled(end->memory + 2 * size, size, !initiating()));
}

static struct end *connect_two(const char *options, struct end **responder, struct shm_ring **rings)
{
	struct end *initiator = open_end(.options = options, .size = 4 * MIB);

	*responder = open_end(.options = options, .size = 4 * MIB);
	connect_ends(initiator, *responder);
	settle(initiator);
	expect_eq(find_rings(rings), 2);
	return initiator;
}

static void wake_from(struct end *end)
{
	expect_eq(write(end->qp->connection->pipe->transport.watch.socket, "", 1), 1);
}

static const uint32_t wild_steps[] = { SHM_RING_SIZE + 1, 1U << 31, UINT32_MAX };

TEST_EACH(a_wild_position_of_the_writer_ends_the_connection, wild_steps)
{
	struct shm_ring *rings;
	struct end *to, *from = connect_two(SHM, &to, &rings);

	device_lock(from->device);
	rings[0].written += wild_steps[row];
	wake_from(from);
	device_unlock(from->device, 0);
	expect_disconnected(to, -EPROTO);
}

TEST(bytes_that_are_no_fpdu_draw_a_terminate)
{
	struct shm_ring *rings;
	struct end *to, *from = connect_two(SHM, &to, &rings);

	device_lock(from->device);
	rings[0].written += 8;
	wake_from(from);
	device_unlock(from->device, 0);
	expect_terminate(to, true, 0x2002);
	expect(is_zero(to->memory, 4 * MIB));
}

/* Returns the end of a connection to a child, which has sent 8 bytes and then stopped itself. */
static struct end *connect_to_child(const char *options, pid_t *child)
{
	struct end *end;
	uint16_t port;
	int ports[2], status;

	expect_eq(pipe(ports), 0);
	*child = fork();
	end = open_end(.options = options, .size = 4 * MIB);
	if (!*child) {
		expect_eq(read(ports[0], &port, sizeof(port)), sizeof(port));
		start_connecting(end, port);
		expect_established(end);
		*word(end, 0) = end->stag;
		perform(end, RNIC_WR_SEND, .length = 8);
		raise(SIGSTOP);
		_exit(EXIT_FAILURE);
	}
	port = start_listening(end);
	expect_eq(write(ports[1], &port, sizeof(port)), sizeof(port));
	post_recv(end, 1, 0, 8);
	accept_request(end);
	expect_established(end);
	expect_recv(end, 1, 8);
	end->peer_stag = (uint32_t)*word(end, 0);
	expect_eq(waitpid(*child, &status, WUNTRACED), *child);
	expect_eq(count_memories(), 1);
	return end;
}

static void kill_child(pid_t child)
{
	expect_eq(kill(child, SIGKILL), 0);
	expect_eq(waitpid(child, NULL, 0), child);
}

TEST_ROWS(a_killed_peer_is_noticed, 2)
{
	pid_t child;
	struct end *end = connect_to_child(SHM, &child);
	struct rnic_event event;

	post(end, row ? RNIC_WR_RDMA_WRITE : RNIC_WR_RDMA_READ, .length = 4 * MIB);
	kill_child(child);
	ok(rnic_get_event(end->channel, &event, PATIENCE_MS));
	expect_eq(event.type, RNIC_EVENT_DISCONNECTED);
	expect_wc(end->send_cq, 0, RNIC_WC_FLUSH_ERR);
	wait_until(count_memories() == 0);
}

/* As with TCP, only data that a process leaves unread makes its end a reset. */
TEST_ROWS(an_unread_wake_up_is_no_reset, 2)
{
	pid_t child;
	struct end *end = connect_to_child(SHM, &child);

	if (row)
		perform(end, RNIC_WR_RDMA_WRITE, .length = 8);
	device_lock(end->device);
	wake_from(end);
	wait_until(!os_socket_unacknowledged(end->qp->connection->pipe->transport.watch.socket));
	device_unlock(end->device, 0);
	kill_child(child);
	expect_disconnected(end, row ? -ECONNRESET : 0);
}

TEST(a_wild_position_of_the_reader_ends_the_connection)
{
	struct shm_ring *rings;
	pid_t child;
	struct end *end = connect_to_child(SHM, &child);

	expect_eq(find_rings(&rings), 1);
	rings[1].read += 1U << 31;
	post(end, RNIC_WR_RDMA_WRITE, .length = 4 * MIB);
	expect_disconnected(end, -EPROTO);
	kill_child(child);
}

TEST(a_peer_that_leaves_the_ring_full_times_out)
{
	pid_t child;
	struct end *end = connect_to_child(SHM " peer-timeout=1000", &child);

	post(end, RNIC_WR_RDMA_WRITE, .length = 4 * MIB);
	expect_disconnected(end, -ETIMEDOUT);
	kill_child(child);
}

static bool others_stay_asleep(void)
{
	struct rusage process[2], thread[2];

	for (int i = 0; i < 2; i++) {
		usleep(20000 * i);
		getrusage(RUSAGE_THREAD, &thread[i]);
		getrusage(RUSAGE_SELF, &process[i]);
	}
	return process[1].ru_nvcsw - process[0].ru_nvcsw == thread[1].ru_nvcsw - thread[0].ru_nvcsw;
}

TEST(an_idle_connection_rests)
{
	struct shm_ring *rings;
	struct end *to, *from = connect_two(SHM, &to, &rings);

	for (int i = 0; i < 100; i++)
		settle(from);
	wait_until(rings[0].reader_rests && rings[1].reader_rests);
	wait_until(others_stay_asleep());
	settle(to);
}

TEST(a_forked_child_keeps_out_of_the_rings)
{
	struct shm_ring *rings;
	struct end *to, *from = connect_two(SHM, &to, &rings);
	pid_t child = fork();

	if (!child) {
		expect_eq(count_memories(), 0);
		run_deferred();
		_exit(EXIT_SUCCESS);
	}
	expect_exit(child);
	settle(from);
	settle(to);
}

TEST(faults_strike_in_shared_memory)
{
	struct shm_ring *rings;
	struct end *to, *from = connect_two(SHM " fault=bad-crc:messages=1", &to, &rings);

	post(from, RNIC_WR_RDMA_WRITE, .length = 8, .quiet = true);
	post(from, RNIC_WR_RDMA_WRITE, .length = 8, .quiet = true);
	expect_terminate(to, true, 0x2002);
	expect_terminate(from, false, 0x2002);
}

/* The rest use two bare pipes, which are the ends of one connection on one loop. */
static struct io_loop loop;
static struct io_pipe *pipes[2];
static _Atomic int ending = 1;

static size_t take_input(void *owner, uint8_t *data, size_t length)
{
	return length;
}

static void note_ending(void *owner, int err)
{
	ending = err;
}

static void abort_first_pipe(void *owner)
{
	io_pipe_abort(pipes[0]);
}

static void lock_with_pipes(void)
{
	static const struct io_pipe_ops ops = { .received = take_input,
						.ended = note_ending,
						.writable = abort_first_pipe };
	uint16_t port;
	struct raw *listener = raw_listen(&port), *ends[2] = { raw_connect(port) };
	union os_address peer;

	ends[1] = raw_accept(listener);
	ok(os_socket_peer(ends[0]->fd, &peer));
	ok(io_loop_init(&loop, &os_plain_engine));
	io_loop_lock(&loop);
	for (int i = 0; i < 2; i++) {
		ok(io_pipe_open(&loop, os_socket_adopt(dup(ends[i]->fd)), !i, &ops, &loop,
				&pipes[i]));
		raw_close(ends[i]);
	}
	ok(io_shm_invite(pipes[0], &peer));
	ok(io_shm_offer(pipes[1], OS_NEVER));
	ok(io_shm_take(pipes[0], OS_NEVER));
}

static void unlock_and_expect_ending(int err)
{
	io_loop_unlock(&loop);
	wait_until(ending <= 0);
	expect_eq(ending, err);
	io_loop_lock(&loop);
	io_pipe_abort(pipes[1]);
	io_loop_unlock(&loop);
	io_loop_destroy(&loop);
}

TEST(a_callback_may_close_a_pipe_that_is_in_its_batch)
{
	lock_with_pipes();
	*io_pipe_room(pipes[0]) = 0;
	io_pipe_commit(pipes[0], 1);
	io_pipe_want_write(pipes[1]);
	unlock_and_expect_ending(0);
}

/* A socket reports a reset only once, and here that is to the send of a wake-up. */
TEST(a_reset_is_never_taken_for_a_close)
{
	lock_with_pipes();
	io_pipe_reset(pipes[0]);
	wait_until(send(pipes[1]->transport.watch.socket, "", 1, MSG_NOSIGNAL) < 0);
	unlock_and_expect_ending(-ECONNRESET);
}
