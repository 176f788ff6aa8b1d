/* SPDX-License-Identifier: BSD-2-Clause */
/* softrnic serve: serve.c has the event loop, serve_client.c the exchange with one client, and
 * serve_memory.c shares the memory for texts among them. */
#ifndef CLI_SERVE_H
#define CLI_SERVE_H

#include "cli/rping.h"
#include "util/list.h"

struct server {
	const char *bind;
	uint64_t port, max_clients, max_memory, timeout_ms;
	bool once;

	struct rnic_device *device;
	struct rnic_channel *channel;
	struct rnic_id *listener;
	uint64_t now; /* in milliseconds, as of the latest event */

	struct list clients; /* the longest silent first */
	uint64_t client_count;
	bool any_ended, any_failed;

	uint64_t memory_mapped; /* for all texts */
	uint64_t memory_lent;	/* of that, to the borrowers */
	struct list borrowers;	/* by the start of their latest ping */
	struct list waiters;	/* for memory, in the order of asking */
};

enum client_step {
	CLIENT_AWAIT_SOURCE,
	CLIENT_AWAIT_MEMORY,
	CLIENT_READING,
	CLIENT_AWAIT_SINK,
	CLIENT_WRITING,
};

struct client {
	struct server *server;
	struct list node;
	uint64_t heard_at;
	char name[RPING_ADDRESS_MAX];
	struct rping_end end;

	enum client_step step;
	unsigned int posted; /* our requests that have not completed */
	bool has_message;    /* the inbox holds a message whose turn has not come */
	struct rping_buffer source;
	uint32_t text_size;

	uint8_t *text;
	uint32_t capacity;
	struct rnic_mr *text_mr;
	struct list memory_node; /* among the borrowers or the waiters */
	uint64_t borrowed_at;
};

/* Takes over the id of a connection request. */
void client_accept(struct server *server, struct rnic_id *id);
void client_log_start(struct client *client);
/* Each of these may free the client. */
void client_poll(struct client *client);
void client_start_read(struct client *client);
/* Each of these logs the client's end, and frees it. */
void client_disconnected(struct client *client, int status);
void client_drop(struct client *client, const char *format, ...) PRINTF_LIKE(2, 3);

/* Whether the client may have room for its source now. If not, it has joined the waiters. */
bool memory_request(struct client *client);
/* Makes that room. Returns NULL, or why it failed. */
const char *memory_allocate(struct client *client);
void memory_release(struct client *client);
/* Starts the waiters that can be given room. Returns when to call it again, or UINT64_MAX. */
uint64_t memory_share(struct server *server);

#endif
