/* SPDX-License-Identifier: BSD-2-Clause */
#include "mapper.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "octets.h"
#include "trial.h"

enum type {
	REQUEST,
	ACCEPT,
	ACK,
	REJECT
};

/* These are the offsets of the fields. Only a Request has the two about the mapped dialler. */
enum {
	MAPPED_PORT_AT = 2,
	LISTENER_PORT_AT = 4,
	DIALLER_PORT_AT = 6,
	HANDLE_AT = 8,
	DIALLER_AT = 16,
	LISTENER_AT = 32,
	MAPPED_AT = 48
};

enum {
	HANDLE_LEN = 8,
	ANSWER_LEN = 48,
	REQUEST_LEN = 64,
	REPEAT_MS = 100,
	/* A flood of datagrams must not keep a wait from seeing its deadline. */
	ANSWERS_AT_ONCE = 16
};

struct datagram {
	uint8_t bytes[REQUEST_LEN];
	ssize_t len; /* as it was sent, even if that is more than `bytes` holds */
	union endpoint from;
};

static struct {
	bool started, displaced;
	union endpoint listener;
	int fd;
} responder = { .fd = -1 };

/* The top two bits are the protocol's version, which is 0. */
static uint8_t first_byte(enum type type, const union endpoint *e)
{
	return (uint8_t)(type << 4 | (is_ipv4(e) ? 4 : 6));
}

static int udp_socket(const union endpoint *e)
{
	return socket(e->any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static bool receive(int fd, struct datagram *d)
{
	socklen_t len = sizeof(d->from);

	d->len = recvfrom(fd, d->bytes, sizeof(d->bytes), MSG_TRUNC, &d->from.any, &len);
	return d->len >= 0;
}

/* Like iwpmd, this takes either length for any type. */
static bool is_message(const struct datagram *d, enum type type, const union endpoint *e)
{
	return (d->len == ANSWER_LEN || d->len == REQUEST_LEN) &&
	       d->bytes[0] == first_byte(type, e);
}

/* An answer repeats the message with another type, so it is never the longer of the two. */
static void answer(int fd, struct datagram *d, enum type type)
{
	d->bytes[0] = first_byte(type, &d->from);
	pack(d->bytes + MAPPED_PORT_AT, 2, 0);
	sendto(fd, d->bytes, ANSWER_LEN, 0, &d->from.any, sizeof(d->from));
}

static void make_request(uint8_t *request, const union endpoint *dialler,
			 const union endpoint *listener)
{
	request[0] = first_byte(REQUEST, listener);
	pack(request + MAPPED_PORT_AT, 2, port_of(dialler));
	pack(request + LISTENER_PORT_AT, 2, port_of(listener));
	pack(request + DIALLER_PORT_AT, 2, port_of(dialler));
	if (getrandom(request + HANDLE_AT, HANDLE_LEN, GRND_NONBLOCK) != HANDLE_LEN)
		pack(request + HANDLE_AT, HANDLE_LEN, clock_us());
	memcpy(request + DIALLER_AT, address_of(dialler), address_len(dialler));
	memcpy(request + LISTENER_AT, address_of(listener), address_len(listener));
	memcpy(request + MAPPED_AT, address_of(dialler), address_len(dialler));
}

/*
 * Returns the port that the next datagram or error settles, or 0. An Accept's address is ignored:
 * no datagram may aim the tester's frames at a host that the user did not name.
 */
static unsigned int take_answer(int fd, const uint8_t *request, const union endpoint *listener)
{
	struct datagram d;
	unsigned int port;

	if (!receive(fd, &d))
		return errno == EAGAIN ? 0 : port_of(listener);
	if (d.len < ANSWER_LEN || memcmp(d.bytes + HANDLE_AT, request + HANDLE_AT, HANDLE_LEN) != 0)
		return 0;
	if (is_message(&d, REJECT, listener))
		return port_of(listener);
	port = (unsigned int)unpack(d.bytes + LISTENER_PORT_AT, 2);
	if (!is_message(&d, ACCEPT, listener) || !port)
		return 0;
	answer(fd, &d, ACK);
	return port;
}

/* The socket is not connected, because a host with several addresses may answer from any. */
unsigned int mapper_ask(const union endpoint *dialler, const union endpoint *listener,
			unsigned int ms)
{
	const union endpoint mapper = with_port(*listener, MAPPER_PORT);
	struct pollfd wanted = { .fd = udp_socket(listener), .events = POLLIN };
	uint64_t now = clock_us() / 1000, deadline = now + real_ms(ms), repeat = now;
	uint8_t request[REQUEST_LEN] = { 0 };
	unsigned int port = 0;

	if (wanted.fd < 0)
		stop("tester.socket", "a UDP socket", strerror(errno));
	setsockopt(wanted.fd, is_ipv4(listener) ? IPPROTO_IP : IPPROTO_IPV6,
		   is_ipv4(listener) ? IP_RECVERR : IPV6_RECVERR, &(int){ 1 }, sizeof(int));
	make_request(request, dialler, listener);
	for (; !port && now < deadline; now = clock_us() / 1000) {
		if (now >= repeat) {
			repeat = now + REPEAT_MS;
			if (sendto(wanted.fd, request, REQUEST_LEN, 0, &mapper.any,
				   sizeof(mapper)) < 0) {
				port = port_of(listener);
				break;
			}
		}
		if (poll(&wanted, 1, (int)((repeat < deadline ? repeat : deadline) - now)) > 0)
			port = take_answer(wanted.fd, request, listener);
	}
	close(wanted.fd);
	return port;
}

static void release_port(void)
{
	if (responder.fd >= 0)
		close(responder.fd);
	responder.fd = -1;
}

/* Counts the sockets on the mapper's port that cover the listener's address, ours included. */
static int count_mappers(void)
{
	const union endpoint *e = &responder.listener;
	FILE *table = fopen(is_ipv4(e) ? "/proc/net/udp" : "/proc/net/udp6", "re");
	char line[256], own[33], address[33], port[5];
	uint32_t words[4];
	int count = 0;

	if (!table)
		return -1;
	memcpy(words, address_of(e), address_len(e));
	for (size_t i = 0; i < address_len(e) / 4; i++)
		snprintf(own + 8 * i, 9, "%08X", words[i]);
	while (fgets(line, sizeof(line), table))
		count += sscanf(line, "%*s %32[0-9A-F]:%4s", address, port) == 2 &&
			 strtoul(port, NULL, 16) == MAPPER_PORT &&
			 (!strcmp(address, own) || !address[strspn(address, "0")]);
	fclose(table);
	return count;
}

/*
 * Of the sockets that share a port, only one gets a datagram. So the tester holds the port only
 * while nobody else does, but lets others bind it. Any other mapper here rejects the Request for
 * our listener, and the device then dials the nominal port, which is the right one.
 */
static bool hold_port(void)
{
	const union endpoint local = with_port(responder.listener, MAPPER_PORT);
	int mappers = count_mappers(), seen = mappers >= 0;

	errno = EADDRINUSE;
	if (responder.fd >= 0 && mappers <= 1)
		return true;
	/* If the others cannot be seen, a bind that does not share finds them. */
	if (mappers <= 0 && (responder.fd = udp_socket(&local)) >= 0 &&
	    !setsockopt(responder.fd, SOL_SOCKET, SO_REUSEADDR, &seen, sizeof(seen)) &&
	    !bind(responder.fd, &local.any, sizeof(local)))
		return true;
	if (!responder.displaced)
		transcribe("note the tester leaves its UDP port %d to another port mapper: %s",
			   MAPPER_PORT, strerror(errno));
	responder.displaced = true;
	release_port();
	return false;
}

static bool names_our_listener(const struct datagram *d)
{
	return unpack(d->bytes + LISTENER_PORT_AT, 2) == port_of(&responder.listener) &&
	       has_address(&responder.listener, d->bytes + LISTENER_AT);
}

int mapper_answer(void)
{
	struct datagram d;

	if (!responder.started || (responder.fd < 0 && !hold_port()))
		return -1;
	for (int i = 0; i < ANSWERS_AT_ONCE && responder.fd >= 0 && receive(responder.fd, &d);
	     i++) {
		if (!is_message(&d, REQUEST, &responder.listener))
			continue;
		if (names_our_listener(&d))
			answer(responder.fd, &d, ACCEPT);
		/* A mapper that has joined us may know this listener. It will get the repeat. */
		else if (hold_port())
			answer(responder.fd, &d, REJECT);
	}
	return responder.fd;
}

void mapper_start(const union endpoint *listener)
{
	responder.started = true;
	responder.listener = *listener;
	mapper_answer();
}

void mapper_stop(void)
{
	release_port();
	responder.started = responder.displaced = false;
}

bool mapper_started(void)
{
	return responder.started;
}
