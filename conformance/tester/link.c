/* SPDX-License-Identifier: BSD-2-Clause */
#include "link.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
	READ_SIZE = 65536
};

static struct link *links;
static union endpoint device_host;

uint64_t clock_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

void pause_ms(unsigned int ms)
{
	poll(NULL, 0, (int)ms);
}

static bool ready_by(int fd, short events, uint64_t deadline)
{
	struct pollfd wanted = { .fd = fd, .events = events };
	int found;

	do {
		uint64_t now = clock_us();

		found = poll(&wanted, 1, now < deadline ? (int)((deadline - now + 999) / 1000) : 0);
	} while (found < 0 && errno == EINTR);
	return found > 0;
}

static uint64_t in_ms(unsigned int ms)
{
	return clock_us() + 1000 * (uint64_t)ms;
}

const char *links_aim(const char *host)
{
	struct addrinfo *found, *chosen, hints = { .ai_socktype = SOCK_STREAM };
	int err = getaddrinfo(host, NULL, &hints, &found);

	if (err)
		return gai_strerror(err);
	/* If the name has both kinds of address, take IPv4, which every RNIC supports. */
	for (chosen = found; chosen->ai_next && chosen->ai_family != AF_INET;)
		chosen = chosen->ai_next;
	memcpy(&device_host, chosen->ai_addr, chosen->ai_addrlen);
	freeaddrinfo(found);
	return NULL;
}

struct link *links_of_trial(void)
{
	return links;
}

void links_close(void)
{
	for (; links; links = links->next)
		if (links->fd >= 0)
			close(links->fd);
}

static in_port_t *port_of(union endpoint *endpoint)
{
	return endpoint->any.sa_family == AF_INET ? &endpoint->v4.sin_port
						  : &endpoint->v6.sin6_port;
}

static void set_option(const struct link *link, int level, int name, int value)
{
	if (value)
		setsockopt(link->fd, level, name, &value, sizeof(value));
}

static struct link *adopt(int fd)
{
	struct link *link = trial_alloc(sizeof(*link)), **end = &links;

	if (fd < 0)
		stop("tester.socket", "a socket", strerror(errno));
	link->fd = fd;
	link->records_end = &link->records;
	set_option(link, IPPROTO_TCP, TCP_NODELAY, 1);
	while (*end)
		end = &(*end)->next;
	return *end = link;
}

static struct link *new_link(void)
{
	return adopt(
		socket(device_host.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

static struct link *with_local_name(struct link *link)
{
	socklen_t len = sizeof(link->local);

	getsockname(link->fd, &link->local.any, &len);
	return link;
}

struct link *link_dial(unsigned int port, struct link_options options)
{
	struct link *link = new_link();
	socklen_t len = sizeof(int);
	int err = ETIMEDOUT;

	set_option(link, IPPROTO_TCP, TCP_MAXSEG, options.mss);
	set_option(link, SOL_SOCKET, SO_RCVBUF, options.receive_buffer);
	link->dialled = true;
	link->remote = device_host;
	*port_of(&link->remote) = htons((uint16_t)port);
	if (connect(link->fd, &link->remote.any, sizeof(link->remote)) && errno != EINPROGRESS)
		return NULL;
	if (ready_by(link->fd, POLLOUT, in_ms(patience())))
		getsockopt(link->fd, SOL_SOCKET, SO_ERROR, &err, &len);
	errno = err;
	return err ? NULL : with_local_name(link);
}

struct link *link_listen(const struct link *control, unsigned int *port)
{
	struct link *link = new_link();

	link->local = control->local;
	*port_of(&link->local) = 0;
	if (bind(link->fd, &link->local.any, sizeof(link->local)) || listen(link->fd, 4))
		stop("tester.socket", "a listening socket", strerror(errno));
	*port = ntohs(*port_of(&with_local_name(link)->local));
	return link;
}

struct link *link_accept(const struct link *listener, unsigned int ms)
{
	union endpoint remote = { 0 };
	socklen_t len = sizeof(remote);
	struct link *link;

	if (!ready_by(listener->fd, POLLIN, in_ms(ms)))
		return NULL;
	link = adopt(accept4(listener->fd, &remote.any, &len, SOCK_NONBLOCK | SOCK_CLOEXEC));
	link->remote = remote;
	return with_local_name(link);
}

static void record(struct link *link, bool sent, enum link_event event, const uint8_t *bytes,
		   size_t len)
{
	struct link_record *entry;

	link->has_sent |= sent;
	if (link->control)
		return;
	entry = trial_alloc(sizeof(*entry) + len);
	*entry = (struct link_record){ NULL, clock_us(), sent, event, len };
	if (len)
		memcpy(entry->bytes, bytes, len);
	*link->records_end = entry;
	link->records_end = &entry->next;
	if (event != LINK_DATA)
		transcribe("%s TCP %s", sent ? "sent" : "came",
			   event == LINK_FIN ? "FIN" : "reset");
}

bool link_send(struct link *link, const uint8_t *bytes, size_t len)
{
	uint64_t deadline = in_ms(patience());

	while (len) {
		ssize_t sent = send(link->fd, bytes, len, MSG_NOSIGNAL);

		if (sent > 0) {
			record(link, true, LINK_DATA, bytes, (size_t)sent);
			bytes += sent;
			len -= (size_t)sent;
		} else if (errno != EAGAIN && errno != EINTR) {
			break;
		} else if (!ready_by(link->fd, POLLOUT, deadline)) {
			return false;
		}
	}
	return true;
}

/* Consumed bytes are never moved, so pointers to them stay valid as long as the trial lasts. */
static void read_more(struct link *link)
{
	ssize_t got;

	if (link->in_room - link->in_len < READ_SIZE / 4) {
		uint8_t *larger = trial_alloc(link->in_room = 2 * link->in_len + READ_SIZE);

		link->in = link->in_len ? memcpy(larger, link->in, link->in_len) : larger;
	}
	got = recv(link->fd, link->in + link->in_len, link->in_room - link->in_len, 0);
	if (got > 0) {
		record(link, false, LINK_DATA, link->in + link->in_len, (size_t)got);
		link->in_len += (size_t)got;
	} else if (!got || (errno != EAGAIN && errno != EINTR)) {
		link->end = got ? LINK_RESET : LINK_FIN;
		record(link, false, link->end, NULL, 0);
	}
}

bool link_wait(struct link *link, size_t len, unsigned int ms)
{
	uint64_t deadline = in_ms(ms);

	while (link->in_len < len && !link->end && ready_by(link->fd, POLLIN, deadline))
		read_more(link);
	if (link->in_len < len && !link->end)
		waited_in_vain(ms);
	return link->in_len >= len;
}

void link_consume(struct link *link, size_t len)
{
	link->in += len;
	link->in_len -= len;
	link->in_room -= len;
}

void link_fin(struct link *link)
{
	shutdown(link->fd, SHUT_WR);
	record(link, true, LINK_FIN, NULL, 0);
}

void link_reset(struct link *link)
{
	const struct linger at_once = { .l_onoff = 1 };

	setsockopt(link->fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once));
	close(link->fd);
	link->fd = -1;
	link->end = LINK_RESET;
	record(link, true, LINK_RESET, NULL, 0);
}

size_t link_mss(const struct link *link)
{
	int mss = 536;
	socklen_t len = sizeof(mss);

	getsockopt(link->fd, IPPROTO_TCP, TCP_MAXSEG, &mss, &len);
	return (size_t)mss;
}

const char *link_silence(const struct link *link)
{
	const char *why = !link->end		  ? timed_out()
			  : link->end == LINK_FIN ? "the device closed the connection"
						  : "the device reset the connection";

	if (!link->in_len)
		return why;
	return text("only %s, then %s", hex_text(link->in, link->in_len), why);
}
