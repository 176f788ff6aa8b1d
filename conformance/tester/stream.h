/* SPDX-License-Identifier: BSD-2-Clause */
/* Bringing a connection into Full Operation. */
#ifndef CONFORM_STREAM_H
#define CONFORM_STREAM_H

#include "message.h"

#define NO_MARKERS "the device refuses to send markers"

/* Opens a stream with CRC on which both ends may send. The tester has sent one Send on it. */
struct conn *open_stream(void);
struct conn *open_stream_for(struct application app);
/*
 * Does the same with other flags in the tester's frame. If markers are refused, it skips the case.
 */
struct conn *open_stream_with(uint8_t flags, struct application app);
/* Does the same with the device in this role, whatever --role says. */
struct conn *open_stream_as(bool device_initiates, uint8_t flags, struct application app);
/* These skip the case unless the device is set up that way. */
struct conn *open_stream_without_crc(void);
struct conn *open_stream_to_marker_receiver(void);
struct conn *open_stream_with_atomics(void);
struct conn *open_stream_with_immediates(void);
/* The device is made to send markers. */
struct conn *open_stream_from_marker_sender(void);

/*
 * These take a connection from its startup frames to Full Operation, with the tester in the role
 * that they name. Use continue_as_responder() if the Reply has been sent already.
 */
struct conn *begin_as_initiator(struct conn *c);
struct conn *begin_as_responder(struct conn *c, struct frame reply);
struct conn *continue_as_responder(struct conn *c);
void put_rtr(struct conn *c, unsigned int type);
/* Reads the RTR, which must be one of `types`, and answers it if it is a Read. */
void get_rtr(struct conn *c, unsigned int types);

#define DROPS_SEGMENT "the device drops a TCP segment that holds a corrupt FPDU, as it may"

/*
 * RFC 5044 8 lets a receiver drop the TCP segment that holds a wrong CRC or marker, and report
 * nothing. This waits for the device to answer one, and returns true if it has done that instead.
 */
bool drops_tcp_segment(struct conn *c);
/* The device must do that, or send a Terminate with one of these causes. */
#define expect_mpa_error(c, ...) \
	((void)(drops_tcp_segment(c) || expect_terminate(c, NULL, __VA_ARGS__)))

#endif
