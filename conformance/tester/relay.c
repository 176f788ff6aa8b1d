/* SPDX-License-Identifier: BSD-2-Clause */
#include "relay.h"

#include <errno.h>
#include <unistd.h>

#include "octets.h"
#include "raw.h"

enum {
	/* Without a window scale, a larger segment would be too much of the window. */
	JUMBO_MTU = 9000,
	USUAL_MTU = 1500,
	/* A device that floods the tester must not keep it from its deadlines. */
	MOST_AT_ONCE = 256
};

struct listener {
	struct listener *next;
	union endpoint local;
	uint16_t socket_port;
};

struct flow_options relay_options;
static struct flow *flows;
static struct listener *listeners;

static size_t mss_towards(const union endpoint *remote)
{
	int probe = socket(remote->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0), mtu = USUAL_MTU;
	socklen_t len = sizeof(mtu);

	if (probe >= 0) {
		if (!connect(probe, &remote->any, sizeof(*remote)))
			getsockopt(probe, is_ipv4(remote) ? IPPROTO_IP : IPPROTO_IPV6,
				   is_ipv4(remote) ? IP_MTU : IPV6_MTU, &mtu, &len);
		close(probe);
	}
	return smaller((size_t)mtu, JUMBO_MTU) - (is_ipv4(remote) ? 40 : 60);
}

static struct flow *new_flow(const union endpoint *local, const union endpoint *remote,
			     uint16_t socket_port)
{
	uint16_t stand_in_port = raw_take_free_port();
	struct flow *flow;

	if (!stand_in_port)
		return NULL;
	flow = trial_alloc(sizeof(*flow));
	*flow = (struct flow){ .next = flows,
			       .local = *local,
			       .remote = *remote,
			       .socket_port = socket_port,
			       .stand_in_port = stand_in_port,
			       .options = relay_options,
			       .mss = mss_towards(remote),
			       .packets_end = &flow->packets };
	return flows = flow;
}

static _Noreturn void cannot_relay(void)
{
	stop("tester.socket", "a port whose TCP segments the tester controls", strerror(errno));
}

/* Returns the port of the new socket. Reno sends at once, where others may pace. */
static uint16_t replace_socket(struct link *link)
{
	union endpoint name = with_port(link->local, 0);
	socklen_t len = sizeof(name);
	const int on = 1, bound = link->fd;

	link->fd = -1;
	if (!raw_take_port(bound))
		cannot_relay();
	link->fd = socket(name.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (link->fd < 0 || bind(link->fd, &name.any, len) ||
	    getsockname(link->fd, &name.any, &len))
		cannot_relay();
	setsockopt(link->fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	setsockopt(link->fd, IPPROTO_TCP, TCP_CONGESTION, "reno", sizeof("reno"));
	return (uint16_t)port_of(&name);
}

union endpoint relay_dial(struct link *link)
{
	link->flow = new_flow(&link->local, &link->remote, replace_socket(link));
	if (!link->flow)
		cannot_relay();
	return with_port(link->local, link->flow->stand_in_port);
}

void relay_listen(struct link *link)
{
	struct listener *listener = trial_alloc(sizeof(*listener));

	*listener = (struct listener){ listeners, link->local, replace_socket(link) };
	listeners = listener;
	if (listen(link->fd, SOMAXCONN))
		cannot_relay();
}

void relay_accepted(struct link *link)
{
	for (struct flow *flow = flows; flow && !link->flow; flow = flow->next) {
		if (flow->stand_in_port == port_of(&link->remote)) {
			link->flow = flow;
			link->local = flow->local;
			link->remote = flow->remote;
		}
	}
}

static bool is_end(const union endpoint *e, const union endpoint *host, unsigned int port)
{
	return port_of(e) == port && has_address(e, address_of(host));
}

/* Returns the flow of a segment from the device. A SYN for a listener begins one. */
static struct flow *flow_of(const struct tcp_segment *s, const union endpoint *host)
{
	const union endpoint remote = with_port(*host, s->from_port);

	for (struct flow *flow = flows; flow; flow = flow->next)
		if (s->to_port == port_of(&flow->local) &&
		    is_end(&flow->remote, host, s->from_port))
			return flow;
	if ((s->flags & (TH_SYN | TH_ACK | TH_RST)) != TH_SYN)
		return NULL;
	for (const struct listener *l = listeners; l; l = l->next)
		if (s->to_port == port_of(&l->local))
			return new_flow(&l->local, &remote, l->socket_port);
	return NULL;
}

static void relay(const uint8_t *bytes, size_t len, const union endpoint *host)
{
	struct tcp_segment s;
	struct flow *flow;

	if (!tcp_parse(bytes, len, &s))
		return;
	for (flow = flows; flow; flow = flow->next) {
		if (s.to_port == flow->stand_in_port && s.from_port == flow->socket_port &&
		    has_address(&flow->local, address_of(host))) {
			flow_from_kernel(flow, s);
			return;
		}
	}
	flow = flow_of(&s, host);
	if (flow)
		flow_from_device(flow, s, bytes, len);
}

int relay_segments(void)
{
	static uint8_t room[RAW_ROOM];

	for (int count = 0; raw_fd() >= 0 && count < MOST_AT_ONCE; count++) {
		union endpoint host = { 0 };
		size_t len;
		const uint8_t *bytes = raw_receive(room, &len, &host);

		if (!bytes)
			break;
		relay(bytes, len, &host);
	}
	return raw_fd();
}

void relay_written(struct link *link, size_t len)
{
	if (!link->flow)
		return;
	link->flow->ours.written += (uint32_t)len;
	relay_segments();
}

/* The FINs of the closed sockets go out first. The kernel resets whatever comes after that. */
void relay_close(void)
{
	relay_segments();
	raw_close();
	flows = NULL;
	listeners = NULL;
	relay_options = (struct flow_options){ 0 };
}
