/* SPDX-License-Identifier: BSD-2-Clause */
/* The baselines: plain TCP with TCP_NODELAY, no framing and no checksum of its own. */
#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "harness.h"

/* A chunk is large enough for full speed, and small enough not to hold up the other connection. */
#define BULK_CHUNK (256U << 10)
/* The length of an MPA Request of revision 2. */
#define GREETING_SIZE 24

/* The data is all zeros, except that a message's last byte may be one of these marks. */
enum mark {
	MARK_ANSWER = 1,
	MARK_STOP,
};

struct tcp {
	const struct bench *bench;
	struct sockaddr_in address;
	int listener, fd, bulk_fd;
	uint8_t *out, *in, *bulk;
};

static int new_socket(void)
{
	int fd = (int)must(socket(AF_INET, SOCK_STREAM, 0), "socket");

	must(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)), "TCP_NODELAY");
	return fd;
}

/* An accepted socket inherits TCP_NODELAY. */
static int new_connection(const struct tcp *tcp)
{
	int fd;

	if (tcp->bench->server)
		return (int)must(accept(tcp->listener, NULL, NULL), "accept");
	fd = new_socket();
	must(connect(fd, (const struct sockaddr *)&tcp->address, sizeof(tcp->address)), "connect");
	return fd;
}

static struct tcp open_tcp(const struct bench *bench)
{
	struct tcp tcp = { .bench = bench, .address.sin_family = AF_INET, .bulk_fd = -1 };
	struct sockaddr *address = (struct sockaddr *)&tcp.address;
	socklen_t length = sizeof(tcp.address);

	tcp.out = make_buffer(max(bench->size, GREETING_SIZE), 0);
	tcp.in = make_buffer(max(bench->size, BULK_CHUNK), 0);
	if (!bench->server) {
		hear(bench, address, length);
		return tcp;
	}
	if (inet_pton(AF_INET, bench->host, &tcp.address.sin_addr) != 1)
		die("--host takes an IPv4 address, not '%s'", bench->host);
	tcp.listener = new_socket();
	must(bind(tcp.listener, address, length), "bind");
	must(listen(tcp.listener, SOMAXCONN), "listen");
	must(getsockname(tcp.listener, address, &length), "getsockname");
	tell(bench, address, length);
	return tcp;
}

static size_t moved(ssize_t count, const char *what)
{
	if (!count)
		die("%s: the connection has closed", what);
	return count < 0 && errno == EAGAIN ? 0 : (size_t)must(count, what);
}

static void move_bulk(const struct tcp *tcp)
{
	if (tcp->bench->server)
		moved(recv(tcp->bulk_fd, tcp->bulk, BULK_CHUNK, MSG_DONTWAIT), "recv");
	else
		moved(send(tcp->bulk_fd, tcp->bulk, BULK_CHUNK, MSG_DONTWAIT), "send");
}

static int wait_flags(const struct tcp *tcp)
{
	return tcp->bench->spin ? MSG_DONTWAIT : 0;
}

static void send_all(const struct tcp *tcp, size_t size)
{
	for (size_t at = 0; at < size;)
		at += moved(send(tcp->fd, tcp->out + at, size - at, wait_flags(tcp)), "send");
}

static void send_marked(const struct tcp *tcp, size_t size, enum mark mark)
{
	tcp->out[size - 1] = mark;
	send_all(tcp, size);
	tcp->out[size - 1] = 0;
}

/* Returns the last byte. */
static uint8_t receive(const struct tcp *tcp, size_t size)
{
	size_t at = 0;

	while (at < size) {
		if (tcp->bulk_fd >= 0)
			move_bulk(tcp);
		at += moved(recv(tcp->fd, tcp->in + at, size - at, wait_flags(tcp)), "recv");
	}
	return tcp->in[at - 1];
}

static void round_trip(void *context)
{
	const struct tcp *tcp = context;

	send_all(tcp, tcp->bench->size);
	receive(tcp, tcp->bench->size);
}

double tcp_latency(const struct bench *bench)
{
	struct tcp tcp = open_tcp(bench);
	double latency;

	tcp.fd = new_connection(&tcp);
	if (bench->bulk) {
		tcp.bulk_fd = new_connection(&tcp);
		tcp.bulk = make_buffer(BULK_CHUNK, 0);
	}
	if (bench->server) {
		while (receive(&tcp, bench->size) != MARK_STOP)
			send_all(&tcp, bench->size);
		return 0;
	}
	latency = time_round_trips(bench, round_trip, &tcp);
	send_marked(&tcp, bench->size, MARK_STOP);
	return latency;
}

/* Returns only once the server has received it all. */
static uint64_t stream(void *context, double deadline)
{
	const struct tcp *tcp = context;
	uint64_t count = 0;

	do
		send_all(tcp, tcp->bench->size);
	while (++count % 16 || now() < deadline);
	/* A lone byte would leave all later copies misaligned, which is very slow on some CPUs. */
	send_marked(tcp, tcp->bench->size, MARK_ANSWER);
	receive(tcp, 1);
	return count + 1;
}

/* Like an RNIC, this fills the whole of its buffer, and not only a part that stays in the cache. */
static void sink(const struct tcp *tcp)
{
	size_t size = max(tcp->bench->size, BULK_CHUNK), at = 0;

	for (;;) {
		size_t count =
			moved(recv(tcp->fd, tcp->in + at, size - at, wait_flags(tcp)), "recv");
		uint8_t mark = count ? tcp->in[at + count - 1] : 0;

		if (mark == MARK_STOP)
			return;
		if (mark == MARK_ANSWER)
			send_all(tcp, 1);
		at = at + count < tcp->bench->size ? at + count : 0;
	}
}

double tcp_stream(const struct bench *bench)
{
	struct tcp tcp = open_tcp(bench);
	double rate;

	tcp.fd = new_connection(&tcp);
	if (bench->server) {
		sink(&tcp);
		return 0;
	}
	rate = time_rate(bench, stream, &tcp);
	send_marked(&tcp, 1, MARK_STOP);
	return rate;
}

/* Connects, exchanges a greeting and closes. Returns false after the last connection. */
static bool greet(struct tcp *tcp, enum mark mark)
{
	tcp->fd = new_connection(tcp);
	if (tcp->bench->server) {
		mark = receive(tcp, GREETING_SIZE);
		send_all(tcp, GREETING_SIZE);
	} else {
		send_marked(tcp, GREETING_SIZE, mark);
		receive(tcp, GREETING_SIZE);
	}
	close(tcp->fd);
	return mark != MARK_STOP;
}

static uint64_t connect_often(void *context, double deadline)
{
	uint64_t count = 1;

	while (greet(context, MARK_ANSWER) && now() < deadline)
		count++;
	return count;
}

double tcp_connect_rate(const struct bench *bench)
{
	struct tcp tcp = open_tcp(bench);
	double rate = bench->server ? 0 : time_rate(bench, connect_often, &tcp);

	while (greet(&tcp, MARK_STOP))
		continue;
	return rate;
}
