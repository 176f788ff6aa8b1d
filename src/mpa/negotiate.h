/* SPDX-License-Identifier: BSD-2-Clause */
/* What each end asks for, and what the two agree on (RFC 5044 7.1.1, RFC 6581 9 and 10). */
#ifndef MPA_NEGOTIATE_H
#define MPA_NEGOTIATE_H

#include "mpa/startup.h"

/* An offer holds what this end asks for. */
struct mpa_offer {
	uint8_t revision;
	bool markers;
	bool crc;
	uint8_t rtr; /* enum mpa_rtr; an initiator with none asks for the client-server model */
	uint16_t ird, ord;
	uint16_t max_ird; /* how far IRD can be raised for the peer */
};

/* A mode holds what the two ends have agreed. */
struct mpa_mode {
	bool initiator;
	bool crc;
	bool send_markers;
	bool receive_markers;
	/* An initiator sends this one RTR. A responder accepts any RTR in this set. */
	uint8_t rtr;
	uint16_t ird, ord;
};

/*
 * These build the initiator's Request, and the responder's Reply to @request. Building the Reply
 * also settles *@mode. The caller adds the private data.
 */
struct mpa_startup mpa_make_request(const struct mpa_offer *offer);
struct mpa_startup mpa_make_reply(const struct mpa_offer *offer, const struct mpa_startup *request,
				  struct mpa_mode *mode);

/*
 * Settles the initiator's *@mode from the Reply, or returns why the two ends cannot agree. Even
 * after an error, *@mode is complete enough to send the Terminate with.
 */
enum mpa_error mpa_take_reply(const struct mpa_offer *offer, const struct mpa_startup *reply,
			      struct mpa_mode *mode);

#endif
