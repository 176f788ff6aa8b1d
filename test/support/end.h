/* SPDX-License-Identifier: BSD-2-Clause */
/* One end of a connection, made through the public API with all that a test usually needs. */
#ifndef SUPPORT_END_H
#define SUPPORT_END_H

#include "support/data.h"
#include "support/process.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
/* Requests name the first byte of an end's region by this offset: "00000abc 00000000" in hex(). */
#define BASE 0xabc00000000ULL
#define REMOTE_ACCESS \
	(RNIC_ACCESS_REMOTE_WRITE | RNIC_ACCESS_REMOTE_READ | RNIC_ACCESS_REMOTE_ATOMIC)
#define ALL_ACCESS (REMOTE_ACCESS | RNIC_ACCESS_LOCAL_WRITE | RNIC_ACCESS_MW_BIND)
/* The other process is the responder. */
#define initiating() (!is_second_process())

struct setup {
	const char *options;	  /* settings, as "markers=1 recv-wait=0" */
	size_t size;		  /* the region's size; 0 means 64 KiB */
	uint32_t cq_depth;	  /* 0 means 1024 */
	struct rnic_qp_attr qp;	  /* open_end() fills in its queues */
	struct rnic_srq_attr srq; /* used if max_wr is set */
	struct rnic_conn_param param;
	struct end *beside; /* an end whose device, PD, region and SRQ this one shares */
};

/* Every part is destroyed when the test ends. A test that destroys one itself sets it to NULL. */
struct end {
	struct setup setup;
	struct rnic_device *device;
	struct rnic_pd *pd;
	struct rnic_channel *channel;	 /* for the ids */
	struct rnic_channel *cq_channel; /* for both CQs */
	struct rnic_cq *send_cq, *recv_cq;
	struct rnic_srq *srq;
	struct rnic_qp *qp;
	struct rnic_id *listener, *id;
	struct rnic_mr *mr;
	uint8_t *memory; /* zero at first */
	uint32_t stag, peer_stag;
};

/* Opens an end. The arguments are fields of a struct setup. */
#define open_end(...) open_end_with(&(struct setup){ __VA_ARGS__ })
struct end *open_end_with(const struct setup *setup);
/* Splits the test in two processes, and gives each one end of a connection. */
#define open_pair(...) (split(), connect_pair(open_end(__VA_ARGS__)))
/* Connects with the end that the other process gives to the same call. */
struct end *connect_pair(struct end *end);
/* Connects two ends of one process. */
void connect_ends(struct end *initiator, struct end *responder);

/* Opens a device that lasts until the test ends. @options is written as in struct setup, and
 * "linger?=50" changes only a default. */
struct rnic_device *open_device(const char *options);
/* Listens on a free loopback port, and returns it. */
uint16_t start_listening(struct end *end);
void start_connecting(struct end *end, uint16_t port);
/* Waits for a connection request, which becomes the end's id. */
void take_request(struct end *end);
/* Waits for a connection request, and accepts it on the end's QP. */
void accept_request(struct end *end);
uint16_t port_of(const struct sockaddr_storage *address);

/*
 * These make further objects, which last until the test ends. A zero @pd or @addr means the end's
 * own.
 */
#define add_region(end, ...) add_region_with(end, (struct rnic_mr_attr){ __VA_ARGS__ })
struct rnic_mr *add_region_with(struct end *end, struct rnic_mr_attr attr);
struct rnic_mw *add_window(struct end *end, enum rnic_mw_type type);
struct rnic_pd *add_pd(struct end *end);

/* Waits for the channel's next event, which must have this type and status. */
struct rnic_event expect_event(struct rnic_channel *channel, enum rnic_event_type type, int status);
void expect_no_event(struct rnic_channel *channel);
#define expect_established(end) expect_event((end)->channel, RNIC_EVENT_ESTABLISHED, 0)
#define expect_disconnected(end, status) \
	expect_event((end)->channel, RNIC_EVENT_DISCONNECTED, status)
/*
 * Waits for the connection to end in a Terminate, which this end has @sent or else received. A
 * @cause of 0x1205 means layer 1, error type 2 and code 0x05.
 */
struct rnic_terminate expect_terminate(struct end *end, bool sent, unsigned int cause);

struct rnic_id_attr id_attr(struct rnic_id *id);
struct rnic_qp_attr qp_attr(struct end *end);
struct rnic_qp_counters counters(struct end *end);
struct rnic_device_attr device_attr(struct rnic_device *device);

/*
 * Use this in place of meet() when the other process goes on to use this end's memory, or has just
 * done so. It calls the library before and after the wait, which shows ThreadSanitizer the order of
 * the accesses.
 */
void hand_over(struct end *end);

#endif
