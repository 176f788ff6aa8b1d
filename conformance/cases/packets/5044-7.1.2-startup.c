/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5044 section 7.1.2: a Request whose segments are reordered or repeated. */
#define SECTION "5044/7.1.2"
#include "train.h"

/* These are the bytes of plain_request(). */
static const uint8_t request_bytes[20] = REQUEST_KEY "\x40\x01";

CASE("tcp-request-in-reverse", MUST, "A Request whose second half comes first is answered.")
{
	struct conn *c;

	need_packets();
	c = dial(DEFAULTS);
	put_tcp_bytes(c, 10, request_bytes + 10, 10, SOUND);
	put_tcp_bytes(c, 0, request_bytes, 10, SOUND);
	await_tcp_acks(c);
	put_frame(c, plain_request());
	if (!get_reply(c))
		stop("startup.reply", "an MPA Reply", link_silence(c->link));
	expect("startup.accepted", !(c->theirs.flags & FLAG_R), "a Reply that accepts",
	       "a Reply with the R flag");
}

CASE("tcp-request-again-with-fpdu", MUST,
     "A segment may repeat the Request and bring the first FPDU, as when an ACK was lost.")
{
	struct region buffer;
	struct segment s;
	struct conn *c;
	uint8_t *both;

	need_packets();
	agent();
	c = request(plain_request(), DEFAULTS);
	buffer = post_receive(c, 16);
	s = send_of(c, 16);
	queue(c, &s);
	both = trial_alloc(sizeof(request_bytes) + c->out_len);
	memcpy(mempcpy(both, request_bytes, sizeof(request_bytes)), c->out, c->out_len);
	put_tcp_bytes(c, -(int64_t)sizeof(request_bytes), both, sizeof(request_bytes) + c->out_len,
		      SOUND);
	mend(c);
	expect_delivered(c, buffer, &s);
}
