/* SPDX-License-Identifier: BSD-2-Clause */
/* The kernel's socket diagnostics describe the other end of a connection within this network. */
#ifndef OS_LINUX_PEER_SOCKET_H
#define OS_LINUX_PEER_SOCKET_H

#include <linux/inet_diag.h>
#include <stdbool.h>
#include <stdint.h>

struct peer_socket {
	int netlink;
	uint8_t family;
	struct inet_diag_sockid id;
};

/* Finds the peer of the socket @fd. It fails unless that has called os_socket_promise_to_copy(). */
int peer_socket_open(struct peer_socket *peer, int fd);
/* It may be called again, and after a failure to open. */
void peer_socket_close(struct peer_socket *peer);
/* Returns how many bytes the peer has received and not read, or a negative errno. */
int64_t peer_socket_unread(struct peer_socket *peer);

#endif
