/* SPDX-License-Identifier: BSD-2-Clause */
/* The MPA Startup Phase from either side, step by step or all at once. */
#ifndef CONFORM_STARTUP_H
#define CONFORM_STARTUP_H

#include "depths.h"

#define REQUEST_KEY "MPA ID Req Frame"
#define REPLY_KEY "MPA ID Rep Frame"
#define DEFAULTS ((struct application){ 0 })

/* Builds a Request of revision 1 with CRC, which every responder must accept. */
struct frame plain_request(void);
/*
 * Builds a Request of revision 2 with the default depths. It asks for peer-to-peer if `rtr` offers
 * any RTR, and otherwise for client-server.
 */
struct frame enhanced_request(unsigned int rtr);
/* Builds a Reply, with CRC, that grants what the device's Request asks. */
struct frame reply_to(const struct conn *c);
void put_frame(struct conn *c, struct frame frame);

/* In these steps the device is the responder. They need no agent unless the case uses one. */
struct conn *dial(struct application app);
/*
 * Has the application accept, if it is asked to, and reads the Reply. Returns false if none comes.
 */
bool get_reply(struct conn *c);
/* Makes the whole exchange, which must succeed. A device without RFC 6581 may skip the case. */
struct conn *request(struct frame frame, struct application app);
/* Does the same for a Request that the device may refuse, but must not ignore. */
struct conn *request_or_skip(struct frame frame, struct application app, const char *why);
/* The responder must close, and neither accept nor tell its application. */
void expect_request_refused(struct conn *c);

/* Has the device connect as the initiator. Its Request is in c->theirs on return. */
struct conn *be_dialled(struct application app);
/*
 * Does the same, but skips the case unless the Request is enhanced and, if `rtr` is not 0, offers
 * one of those RTRs.
 */
struct conn *be_dialled_enhanced(struct application app, unsigned int rtr);
/* Takes the initiator's next attempt, if it makes one. */
bool be_dialled_again(struct conn *c);
/* The initiator must close, and report that to its application. */
void expect_reply_refused(struct conn *c);
/* Returns whether the initiator ends the connection over a Reply that it may take or refuse. */
bool initiator_gives_up(struct conn *c);

/*
 * Waits until the application gets the event `wanted`, or the connection ends. The answer is ok
 * only if it got that event.
 */
struct answer hear(struct conn *c, enum cm_news wanted, unsigned int ms);
struct answer expect_news(struct conn *c, enum cm_news wanted);
void expect_private_data(struct answer news, const uint8_t *data, size_t len);
/* The device's own Request or Reply must carry this private data. */
void expect_frame_data(const struct conn *c, const uint8_t *data, size_t len);
void expect_closed(struct conn *c);
/* Nothing may come for the quiet time. The device may close. */
void expect_silence(struct conn *c, const char *until);
/* Returns whether any byte comes within the long quiet time, and before a close. */
bool comes_in_long_watch(struct conn *c);
/*
 * Closes the tester's half if the device has sent a Terminate or closed its own. Some devices fail
 * their work, and tell the application, only once both halves are closed.
 */
void follow_close(struct conn *c);

#endif
