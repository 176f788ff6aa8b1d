/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The device from which the vectors are recorded: a plain RNIC, and its agent, inside the tester.
 * It has no thread, socket or chance, so it gives the same bytes on every run. A case judges it as
 * it would any device, and has a vector only if it passes.
 *
 * The model writes all that it is told, and all that it does, to the trial's steps. Those are also
 * its queues of output, events and completions: the tester takes one by marking it as seen.
 */
#ifndef CONFORM_MODEL_H
#define CONFORM_MODEL_H

#include "../tester/device.h"
#include "../tester/termination.h"
#include "steps.h"

/* The settings that some cases need. */
enum model_setting {
	WANTS_MARKERS = 1,
	WANTS_NO_CRC = 2,
	REVISION_1 = 4,
	CLIENT_SERVER = 8,
	MODEL_SETTINGS = 4
};

enum {
	MODEL_MEMORY = 16 << 20,
	MODEL_DEPTH = 128 /* the largest IRD or ORD */
};
/* This is the TO of the first byte of memory. */
#define MODEL_BASE UINT64_C(0x7f0000000000)

/* Steps hold the numbers of the next four kinds. */
enum operation {
	OP_SEND,
	OP_SEND_INVALIDATE,
	OP_WRITE,
	OP_WRITE_IMMEDIATE,
	OP_READ,
	OP_FETCH_ADD,
	OP_COMPARE_SWAP,
	OP_INVALIDATE,
	OP_BIND,
	OPERATIONS
};
enum model_event {
	EVENT_REQUEST = 1,
	EVENT_ESTABLISHED,
	EVENT_REJECTED,
	EVENT_FAILED,
	EVENT_DISCONNECTED
};
enum completed_with {
	WITH_NOTHING,
	WITH_IMMEDIATE,
	WITH_INVALIDATE
};
/* RFC 5044 8. */
enum mpa_error {
	MPA_CLOSED = 1,
	MPA_CRC,
	MPA_MARKER,
	MPA_STARTUP
};

/* A region or a window. */
struct tag {
	struct tag *next;
	uint64_t handle, pd, offset, size;
	uint32_t stag;
	unsigned int rights;
	bool window, valid;
	const struct qp *owner; /* of a window that is bound */
};

enum denial {
	GRANTED,
	DENIED_UNKNOWN,
	DENIED_FOREIGN,
	DENIED_RIGHTS,
	DENIED_WRAP,
	DENIED_BOUNDS
};

struct request {
	struct request *next;
	enum operation op;
	uint64_t id, offset, size, to, operand, swap, placed;
	uint32_t lkey, stag, atomic_id;
	unsigned int rights;
	bool solicited, fence, rtr;
	bool sent, done;
};

/* A Read or Atomic Request that is not yet answered. A Read's fields move on as it is. */
struct asked {
	struct asked *next;
	struct segment request;
};

enum qp_state {
	QP_IDLE,
	QP_DIALLING,
	QP_AWAITING_FRAME,
	QP_REQUESTED,
	QP_OPEN,
	QP_ENDED
};

struct qp {
	struct qp *next;
	unsigned int number; /* in the steps */
	uint64_t q, pd;	     /* in the agent's orders */
	enum qp_state state;
	bool named, routed, initiator, established, armed;
	unsigned int ird, ord;

	struct link *link;
	struct link_options tcp;
	struct step *unread; /* the tester has taken all of the output before this step */
	uint8_t *in;
	size_t in_len, startup_len;

	/* This is the device's end, so `ours` and `out` are what the device sends. */
	struct conn wire;
	bool deframing, may_send;
	unsigned int rtr_due;

	struct request *receives, *sends;
	struct asked *asked;
	struct step *polled[2]; /* how far each queue has been searched, indexed by `receive` */
};

extern struct model {
	unsigned int settings;
	uint8_t *memory;
	struct tag *tags;
	struct qp *qps;
	struct step *heard, *notified; /* how far the steps have been searched for those */
} model;

/* model_link.c */
extern const struct carrier model_carrier;
/* Starts a trial with a new device. */
void model_begin(unsigned int settings);
/* Adds the output that the case has left unread to the trial's traffic. */
void model_finish(void);
struct qp *new_qp(void);
void qp_emit(struct qp *qp, const uint8_t *bytes, size_t len, const char *note);

/* model_agent.c: returns the answer to one line of the agent's protocol. */
const char *model_obey(const char *line);

/* model_startup.c */
void send_request(struct qp *qp);
void send_reply(struct qp *qp, bool rejects);
/* Returns how many bytes of the input made a whole frame, or 0. */
size_t take_frame(struct qp *qp);
void take_end(struct qp *qp, bool reset);
void qp_establish(struct qp *qp);
/* Closes the connection, tells the application, and flushes the queues. */
void end_connection(struct qp *qp);

/* model_receive.c: returns how many bytes of the input made a whole FPDU, or 0. */
size_t take_fpdu(struct qp *qp);

/* model_send.c */
/* Sends all that is due. Behind a small window, Responses wait for qp_respond(). */
void qp_transmit(struct qp *qp);
/* Sends one segment of the oldest Response. Returns false if none is due. */
bool qp_respond(struct qp *qp);
/* Sends a Terminate, if the device may send yet, and ends the connection. */
void qp_terminate(struct qp *qp, enum cause cause, const struct segment *offender);

/* model_verbs.c */
struct tag *new_tag(uint64_t handle, uint64_t pd);
struct tag *tag_named(uint32_t stag);
enum denial check_access(const struct qp *qp, uint32_t stag, uint64_t to, uint64_t len,
			 unsigned int rights);
bool may_use_buffer(const struct qp *qp, const struct request *request);
/* Invalidates a window that is bound to this QP. Returns false for any other STag. */
bool invalidate_window(const struct qp *qp, uint32_t stag);
uint8_t *memory_at(uint64_t to);
/* The model's host is little-endian. */
uint64_t get_word(const uint8_t *at);
void put_word(uint8_t *at, uint64_t value);
void qp_enqueue(struct request **queue, struct request request);
void complete_receive(struct qp *qp, uint64_t size, enum completed_with with, uint32_t value);
void complete_sends(struct qp *qp);
void flush_queues(struct qp *qp);

#endif
