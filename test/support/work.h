/* SPDX-License-Identifier: BSD-2-Clause */
/* Posting requests in one line, and checking their completions. */
#ifndef SUPPORT_WORK_H
#define SUPPORT_WORK_H

#include "support/end.h"

/* A request with one buffer at most. It is signalled unless it is quiet. */
struct work {
	enum rnic_wr_opcode opcode;
	uint64_t id;
	uint64_t at; /* the offset from BASE */
	uint32_t length;
	uint32_t stag;	      /* 0 means the end's */
	uint64_t remote_at;   /* the offset from BASE */
	uint32_t remote_stag; /* 0 means the peer's */
	uint32_t flags;
	bool quiet;
	uint64_t imm;
	uint32_t invalidate;
	struct rnic_atomic atomic;
	struct rnic_bind bind;
};

/* These take the opcode, and then fields of a struct work. */
#define try_post(end, ...) try_post_with(end, &(struct work){ .opcode = __VA_ARGS__ })
#define post(end, ...) ok(try_post(end, __VA_ARGS__))
/* Posts, and waits for success or for @status. */
#define perform(end, ...) perform_as(end, RNIC_WC_SUCCESS, __VA_ARGS__)
#define perform_as(end, status, ...) \
	perform_with(end, status, &(struct work){ .opcode = __VA_ARGS__ })

int try_post_with(struct end *end, const struct work *work);
struct rnic_wc perform_with(struct end *end, enum rnic_wc_status status, const struct work *work);
/* Returns the opcode that the completion of such a request must have. */
enum rnic_wc_opcode completion_opcode(enum rnic_wr_opcode opcode);

/* Posts a receive on the end's shared receive queue if it has one, and otherwise on its QP. */
int try_post_recv(struct end *end, uint64_t id, uint64_t at, uint32_t length);
#define post_recv(end, id, at, length) ok(try_post_recv(end, id, at, length))

/* Binds @mw, with its next key, to a part of the end's region. Returns the new STag. */
uint32_t bind_window(struct end *end, struct rnic_mw *mw, uint64_t at, uint64_t length,
		     uint32_t access);

/* Returns when the peer has carried out all that this end has posted. */
#define settle(end) perform(end, RNIC_WR_RDMA_READ)

/* Both processes call it: each sends 8 bytes, and receives the other's. */
void exchange_sends(struct end *end);

/* These wait for the next completion. The expect_ ones also check it. */
struct rnic_wc next_wc(struct rnic_cq *cq);
struct rnic_wc expect_wc(struct rnic_cq *cq, uint64_t id, enum rnic_wc_status status);
struct rnic_wc expect_recv(struct end *end, uint64_t id, uint32_t length);
void expect_no_wc(struct rnic_cq *cq);
struct rnic_cq_attr cq_attr(struct rnic_cq *cq);

/* Returns the address of the 64-bit word at @at in the end's memory. */
uint64_t *word(struct end *end, size_t at);

#endif
