/* SPDX-License-Identifier: BSD-2-Clause */
/* Bringing a connection into Full Operation. */
#ifndef CONFORM_STREAM_H
#define CONFORM_STREAM_H

#include "message.h"

#define NO_MARKERS "the device refuses to send markers"

/* A stream with CRC on which both ends may send. The tester has sent one Send on it. */
struct conn *open_stream(void);
struct conn *open_stream_for(struct application app);
/* The same with other flags in the tester's frame. Refused markers skip the case. */
struct conn *open_stream_with(uint8_t flags, struct application app);
/* These skip the case unless the device is set up that way. */
struct conn *open_stream_without_crc(void);
struct conn *open_stream_to_marker_receiver(void);
struct conn *open_stream_with_atomics(void);
struct conn *open_stream_with_immediates(void);
/* The device is made to send markers. */
struct conn *open_stream_from_marker_sender(void);

/* From the startup frames to a stream. The third is the second, once the Reply is sent. */
struct conn *begin_as_initiator(struct conn *c);
struct conn *begin_as_responder(struct conn *c, struct frame reply);
struct conn *continue_as_responder(struct conn *c);
void put_rtr(struct conn *c, unsigned int type);
/* Reads the RTR, which must be one of `types`, and answers it if it is a Read. */
void get_rtr(struct conn *c, unsigned int types);

#endif
