/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The connection manager's id.
 *
 *   id.c          making, querying and ending one     address.c     binding and resolving
 *   initiator.c   the Request, and its Reply          responder.c   accept and reject
 *   startup.c     what those two share                listener.c    connections not handed out
 *   connection.c  full operation, and the close       fault_id.c    injected faults
 */
#ifndef CM_ID_H
#define CM_ID_H

#include <softrnic/cm.h>

#include "io/listener.h"
#include "io/pipe.h"
#include "os/socket.h"
#include "verbs/qp.h"

enum id_phase {
	ID_IDLE,
	ID_LISTENING,
	ID_DIALING, /* TCP has not taken the Request yet */
	ID_AWAITING_REPLY,
	ID_AWAITING_REQUEST,
	ID_REQUESTED,
	ID_STARTING, /* in full operation, but awaiting the RTR or the first-FPDU delay */
	ID_OPEN,
	ID_CLOSING,
	ID_CLOSED,
};

/* The ids that a listener has accepted and not yet handed out. */
struct backlog {
	struct list ids; /* oldest first */
	uint32_t count;
};

/* A connection's part in the device's fault plan. */
struct injection {
	uint64_t serial;
	uint32_t armed; /* the faults that are yet to strike it, a bit each */
	uint64_t startup_bytes;
	uint64_t messages, received;
	bool stalled;
	uint32_t waited_ms; /* to reset */
	struct io_timer timer;
};

struct rnic_id {
	struct rnic_device *device;
	struct rnic_channel *channel; /* the program's, or else own_channel */
	struct rnic_channel own_channel;
	void *context;
	struct connection_settings settings;
	enum id_phase phase;
	struct event request, outcome, disconnected;
	struct io_timer timer; /* for the startup step, or the wait for a receive */

	/* Addresses */
	os_handle fd; /* a socket that is bound or adopted, and not yet in use; or -1 */
	bool adopted;
	union os_address bound, local, peer;
	union os_address candidates[OS_MAX_ADDRESSES];
	uint32_t candidate_count, candidate;

	/* A listener */
	struct io_listener socket;
	struct backlog handshakes, requests;

	/* One of a listener's */
	struct rnic_id *listener;
	struct backlog *backlog;
	struct list backlog_link;

	/* Startup */
	struct mpa_offer offer;
	uint8_t private_data[MPA_MAX_PRIVATE_DATA]; /* ours, kept for another attempt */
	size_t private_data_length;
	struct mpa_startup peer_frame;
	uint8_t peer_private_data[MPA_MAX_PRIVATE_DATA];

	/* The connection */
	struct io_pipe *pipe;
	struct rnic_qp *qp;
	struct mpa_mode mode;
	bool acked;
	bool established;
	bool closed_here; /* this end began the orderly close */
	uint32_t mulpdu;
	uint64_t mulpdu_age; /* the bytes sent when it was last worked out */
	struct injection injection;

	int status;
	char ending[RNIC_SENTENCE_MAX];
};

/* It is new, or its attempts to connect to an address have failed. */
static inline bool id_may_connect(const struct rnic_id *id)
{
	return id->phase == ID_IDLE ||
	       (id->phase == ID_CLOSED && !id->established && id->candidate_count);
}

static inline bool id_blocks(const struct rnic_id *id)
{
	return id->channel == &id->own_channel;
}

static inline bool id_wait(struct rnic_id *id, uint64_t deadline, bool (*done)(void *id))
{
	return io_loop_wait(&id->device->loop, &id->own_channel.raised, deadline, done, id);
}

/* id.c */
struct rnic_id *id_new(struct rnic_device *device, const struct connection_settings *settings);
void id_free(struct rnic_id *id);
void id_set_channel(struct rnic_id *id, struct rnic_channel *channel);
/* @ms may be SETTING_FOREVER. */
void id_start_timer(struct rnic_id *id, uint32_t ms, void (*expired)(struct io_timer *timer));
void id_stop_timer(struct rnic_id *id);
void id_establish(struct rnic_id *id);
/*
 * Ends its connection or attempt, and tells the program why. A listener's id that has not been
 * handed out is freed, so the caller must not touch it again.
 */
void id_end(struct rnic_id *id, int status, const char *format, ...) PRINTF_LIKE(3, 4);
/* The same at the program's wish. Does nothing to an id with no connection or attempt. */
void id_give_up(struct rnic_id *id);
/* After connect or accept: for a blocking id, waits for the outcome and returns it. */
int id_await_outcome(struct rnic_id *id);

/* startup.c: what both roles do. */
int startup_check_qp(const struct rnic_id *id, const struct rnic_qp *qp);
/* Checks @param, which may be NULL, and makes the id's offer. @request is NULL for an initiator. */
int startup_make_offer(struct rnic_id *id, const struct rnic_conn_param *param,
		       const struct mpa_startup *request);
int startup_open_stream(struct rnic_id *id, os_handle fd, bool active,
			const struct io_pipe_ops *ops);
/* Sends @frame with the private data of the offer. */
void startup_send(struct rnic_id *id, struct mpa_startup frame);
void startup_keep_peer_frame(struct rnic_id *id, const struct mpa_startup *frame);
void startup_tune(struct rnic_id *id);

/* responder.c */
int responder_await_request(struct rnic_id *id, os_handle fd);
int responder_reject(struct rnic_id *id, const struct rnic_conn_param *param);

/* listener.c */
/* Its MPA Request is whole, so the program is to hear of it. */
void listener_offer(struct rnic_id *id);
void listener_close(struct rnic_id *listener);
void listener_move_requests(struct rnic_id *listener);
/* Takes @id off its listener's backlog, if it is on one. */
void listener_forget(struct rnic_id *id);
/* Makes a listener's id the program's. */
void listener_hand_out(struct rnic_id *id);

/* connection.c */
void connection_start(struct rnic_id *id, const struct mpa_mode *mode);
extern const struct io_pipe_ops connection_ops;
/* Gives TCP up to about @budget bytes of FPDUs. They are at *@start; returns their size. */
size_t connection_frame(struct rnic_id *id, size_t budget, uint8_t **start);
/* Acts on what has changed in the RDMAP stream. Returns false if the connection has ended. */
bool connection_advance(struct rnic_id *id);
/* Before an abrupt close of @id, which may be NULL: does the I/O that is only waiting its turn. */
void connection_catch_up(struct rnic_device *device, struct rnic_id *id);

/* fault_id.c */
/* Returns true if an injected fault takes the place of the attempt. */
bool fault_in_connect(struct rnic_id *id);
/* As it enters full operation. */
void fault_arm_connection(struct rnic_id *id);

#endif
