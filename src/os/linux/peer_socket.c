/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A proxy that splices would keep our pages after it had read them, so a peer has to show that it
 * does not. It sets an option that means nothing to TCP, and that the diagnostics report.
 */
#include "os/linux/peer_socket.h"

#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <string.h>
#include <sys/socket.h>

#include "os/linux/descriptor.h"
#include "os/socket.h"
#include "os/splice.h"

/* Headers from before Linux 5.10 lack IP_RECVERR_RFC4884 and INET_DIAG_SOCKOPT. */
#define PROMISE_OPTION 26
#define OPTIONS_ATTRIBUTE 22

struct reported_options {
	uint8_t others;
	uint8_t bind_address_no_port : 1, promise : 1;
};

struct answer {
	struct nlmsghdr header;
	struct inet_diag_msg socket;
	char attributes[1024];
};

void os_socket_promise_to_copy(os_handle socket)
{
	setsockopt(socket, IPPROTO_IP, PROMISE_OPTION, &(int){ 1 }, sizeof(int));
}

static int ask(const struct peer_socket *peer, struct answer *answer)
{
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = {
		{ sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0 },
		{ .sdiag_family = peer->family, .sdiag_protocol = IPPROTO_TCP, .id = peer->id },
	};
	ssize_t size = send(peer->netlink, &request, sizeof(request), MSG_DONTWAIT);

	/* The kernel has answered by the time that the send returns. */
	if (size >= 0)
		size = recv(peer->netlink, answer, sizeof(*answer), MSG_DONTWAIT);
	if (size < (ssize_t)offsetof(struct answer, attributes) ||
	    answer->header.nlmsg_type != SOCK_DIAG_BY_FAMILY || answer->header.nlmsg_len > size)
		return -ENOENT;
	/* A listener on the port answers for a connection that is not there. */
	return answer->socket.id.idiag_dport == peer->id.idiag_dport ? 0 : -ENOENT;
}

static bool has_promised(const struct answer *answer)
{
	int left = (int)(answer->header.nlmsg_len - offsetof(struct answer, attributes));

	for (const struct rtattr *at = (const void *)answer->attributes; RTA_OK(at, left);
	     at = RTA_NEXT(at, left))
		if (at->rta_type == OPTIONS_ATTRIBUTE &&
		    RTA_PAYLOAD(at) >= sizeof(struct reported_options))
			return ((const struct reported_options *)RTA_DATA(at))->promise;
	return false;
}

static int find(struct peer_socket *peer, const union os_address *own,
		const union os_address *other, struct answer *answer)
{
	peer->family = (uint8_t)own->any.sa_family;
	peer->id = (struct inet_diag_sockid){
		.idiag_sport = htons(os_address_port(own)),
		.idiag_dport = htons(os_address_port(other)),
		.idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE },
	};
	os_address_host(own, (uint8_t *)peer->id.idiag_src);
	os_address_host(other, (uint8_t *)peer->id.idiag_dst);
	return ask(peer, answer);
}

/* The thread may have entered another network, in which other sockets have these addresses. */
static bool is_socket(const struct answer *answer, int socket)
{
	const uint32_t *halves = answer->socket.id.idiag_cookie;
	uint64_t cookie;
	socklen_t size = sizeof(cookie);

	return !getsockopt(socket, SOL_SOCKET, SO_COOKIE, &cookie, &size) &&
	       cookie == ((uint64_t)halves[1] << 32 | halves[0]);
}

int peer_socket_open(struct peer_socket *peer, int fd)
{
	union os_address near, far;
	struct answer answer;

	peer->netlink =
		DESCRIPTOR_OPEN(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
	if (peer->netlink < 0)
		return peer->netlink;
	if (os_socket_local(fd, &near) || os_socket_peer(fd, &far) ||
	    find(peer, &near, &far, &answer) || !is_socket(&answer, fd) ||
	    find(peer, &far, &near, &answer) || !has_promised(&answer))
		return -EOPNOTSUPP;
	memcpy(peer->id.idiag_cookie, answer.socket.id.idiag_cookie, sizeof(peer->id.idiag_cookie));
	return 0;
}

void peer_socket_close(struct peer_socket *peer)
{
	descriptor_close(&peer->netlink);
}

int64_t peer_socket_unread(struct peer_socket *peer)
{
	struct answer answer;
	int err = ask(peer, &answer);

	return err ? err : (int64_t)answer.socket.idiag_rqueue;
}
