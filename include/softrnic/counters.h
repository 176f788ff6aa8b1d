/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The counters of a run. A run is a process that has called rnic_start_run(), as `softrnic run`
 * does, and all that it starts. To their programs the devices of a run are one card, so they count
 * together. What a process has counted stays counted, however it ends.
 */
#ifndef SOFTRNIC_COUNTERS_H
#define SOFTRNIC_COUNTERS_H

#include <softrnic/base.h>

struct rnic_port_traffic {
	uint64_t bytes;	  /* headers included, but not those of TCP or UDP, nor handshakes */
	uint64_t packets; /* FPDUs and datagrams */
	/*
	 * The packets with a program's data: those of Sends, Immediate Data and atomics, and of
	 * Writes and Read Responses that are not empty. RTRs and acknowledgements have none.
	 */
	uint64_t data_packets;
	uint64_t terminates;
	uint64_t reserved[4];
};

/* After the first two, each field is the sum of its namesakes in struct rnic_qp_counters. */
struct rnic_port_counters {
	struct rnic_port_traffic sent;
	struct rnic_port_traffic received;
	uint64_t recv_waits;
	uint64_t dropped_no_recv;
	uint64_t dropped_bad_crc;
	uint64_t dropped_bad_qkey;
	uint64_t dropped_invalid;
	uint64_t retransmits;
	uint64_t undelivered;
	uint64_t reserved[9];
};

/*
 * Starts a run, whose counters begin at zero. It takes in the devices that this process and its
 * descendants open from now on. If the process is in a run already, that one counts them too.
 * It sets the variable SOFTRNIC_RUN, so no other thread may be using the environment, and leaves
 * one descriptor open for children to inherit.
 */
RNIC_API int rnic_start_run(void);

/*
 * Gives the counters of the run that @device counts in, or outside a run those of @device alone.
 * With NULL, it gives those of the process's run. -ENOENT: there is no such run, or it is out of
 * reach.
 */
RNIC_API int rnic_query_port_counters(struct rnic_device *device,
				      struct rnic_port_counters *counters);

/*
 * Lets one process say what is true of the whole run, such as that it has moved no data. It returns
 * 0 to the first caller in a run, and to any that is in none. -EALREADY: another has come first.
 */
RNIC_API int rnic_claim_run_notice(void);

#endif
