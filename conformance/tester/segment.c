/* SPDX-License-Identifier: BSD-2-Clause */
#include "segment.h"

#include <inttypes.h>
#include <string.h>

#include "octets.h"

enum {
	TAGGED = -1,
	USUAL_PAYLOAD = 400
}; /* fits the smallest MSS in use, 536 */

/* RFC 5040 figure 4 and RFC 7306 figure 2. */
static const struct {
	const char *name;
	int qn;
} kinds[] = {
	[WRITE] = { "Write", TAGGED },
	[READ_REQUEST] = { "Read Request", 1 },
	[READ_RESPONSE] = { "Read Response", TAGGED },
	[SEND] = { "Send", 0 },
	[SEND_INVALIDATE] = { "Send with Invalidate", 0 },
	[SEND_SE] = { "Send with SE", 0 },
	[SEND_SE_INVALIDATE] = { "Send with SE and Invalidate", 0 },
	[TERMINATE] = { "Terminate", 2 },
	[IMMEDIATE] = { "Immediate Data", 0 },
	[IMMEDIATE_SE] = { "Immediate Data with SE", 0 },
	[ATOMIC_REQUEST] = { "Atomic Request", 1 },
	[ATOMIC_RESPONSE] = { "Atomic Response", 3 },
};

static const struct rule ddp_reserved_rule = { "ddp.reserved", "5041/4.1", MUST };
static const struct rule ddp_version_rule = { "ddp.version", "5041/4.1", MUST };
static const struct rule msn_rule = { "ddp.msn", "5041/4.3", MUST };
static const struct rule rdmap_reserved_rule = { "rdmap.reserved", "5040/4.1", MUST };
static const struct rule rdmap_version_rule = { "rdmap.version", "5040/4.1", MUST };
static const struct rule model_rule = { "rdmap.tagged-flag", "5040/4.1", MUST };
static const struct rule queue_rule = { "rdmap.queue", "5040/4.1", MUST };
static const struct rule invalidate_rule = { "rdmap.invalidate-stag", "5040/4.1", MUST };
static const struct rule last_rule = { "terminate.last", "5040/5.4", MUST };

size_t header_length(const struct segment *s)
{
	return s->tagged ? TAGGED_HEADER : UNTAGGED_HEADER;
}

const char *opcode_text(unsigned int opcode)
{
	return opcode < OPCODES_DEFINED ? kinds[opcode].name : text("opcode %u", opcode);
}

const char *segment_text(const struct segment *s)
{
	const char *where = s->tagged ? text("STag %#x, TO %#" PRIx64, s->stag, s->to)
				      : text("QN %u, MSN %u, MO %u", s->qn, s->msn, s->mo);

	return text("%s (%s%s): %s", opcode_text(s->opcode ^ s->opcode_error), where,
		    s->last ? "" : ", not last", hex_text(s->fpdu.wire, s->fpdu.wire_len));
}

struct segment segment_of(struct conn *c, enum opcode opcode, size_t len)
{
	struct segment s = { .tagged = kinds[opcode].qn == TAGGED,
			     .last = true,
			     .ddp_version = 1,
			     .rdmap_version = 1,
			     .opcode = opcode,
			     .data = fresh_bytes(len),
			     .len = len };

	if (!s.tagged) {
		s.qn = (uint32_t)kinds[opcode].qn;
		s.msn = ++c->msn_out[s.qn];
	}
	return s;
}

struct segment part_of(const struct segment *message, size_t offset, size_t len)
{
	struct segment s = *message;

	s.last = message->last && offset + len == message->len;
	s.to += offset;
	s.mo += (uint32_t)offset;
	s.data += offset;
	s.len = len;
	return s;
}

static uint8_t *pack_request(uint8_t *at, const struct segment *s)
{
	if (s->opcode == READ_REQUEST) {
		at = pack(pack(at, 4, s->read.sink_stag), 8, s->read.sink_to);
		at = pack(pack(pack(at, 4, s->read.size), 4, s->read.stag), 8, s->read.to);
	} else if (s->opcode == ATOMIC_REQUEST) {
		at = pack(pack(at, 4, s->atomic.code), 4, s->atomic.id);
		at = pack(pack(at, 4, s->atomic.stag), 8, s->atomic.to);
		at = pack(pack(at, 8, s->atomic.data), 8, s->atomic.mask);
		at = pack(pack(at, 8, s->atomic.compare), 8, s->atomic.compare_mask);
	}
	return at;
}

void frame_segment(struct conn *c, struct segment *s)
{
	uint8_t *ulpdu = trial_alloc(UNTAGGED_HEADER + ATOMIC_HEADER + s->len), *at = ulpdu;

	*at++ = (uint8_t)(s->tagged << 7 | s->last << 6 | s->ddp_reserved << 2 | s->ddp_version);
	*at++ = (uint8_t)(s->rdmap_version << 6 | s->rdmap_reserved << 4 |
			  (s->opcode ^ s->opcode_error));
	at = pack(at, 4, s->stag);
	at = s->tagged ? pack(at, 8, s->to) : pack(pack(pack(at, 4, s->qn), 4, s->msn), 4, s->mo);
	at = pack_request(at, s);
	memcpy(at, s->data, s->len);
	s->fpdu = queue_fpdu(c, ulpdu, (size_t)(at - ulpdu) + s->len - s->cut, s->framing);
}

void queue(struct conn *c, struct segment *s)
{
	frame_segment(c, s);
	transcribe("sent %s", segment_text(s));
}

void put(struct conn *c, struct segment *s)
{
	queue(c, s);
	flush(c);
}

void put_with_bad_crc(struct conn *c, struct segment *s)
{
	queue(c, s);
	s->fpdu.wire[s->fpdu.wire_len - 1] ^= 1;
	transcribe("note with the last bit of that CRC inverted");
	flush(c);
}

void queue_message(struct conn *c, const struct segment *message, size_t payload)
{
	size_t offset = 0;

	do {
		struct segment s =
			part_of(message, offset, smaller(payload, message->len - offset));

		queue(c, &s);
		offset += s.len;
	} while (offset < message->len);
}

void put_message(struct conn *c, const struct segment *message)
{
	queue_message(c, message, USUAL_PAYLOAD);
	flush(c);
}

/* Takes the next field off the front of what is left of the segment. */
static uint64_t shift(struct segment *s, size_t width)
{
	if (s->len < width)
		stop("segment.header", "a segment as long as its headers",
		     hex_text(s->fpdu.wire, s->fpdu.wire_len));
	s->data += width;
	s->len -= width;
	return unpack(s->data - width, width);
}

static void shift_request(struct segment *s)
{
	if (s->opcode == READ_REQUEST) {
		s->read.sink_stag = (uint32_t)shift(s, 4);
		s->read.sink_to = shift(s, 8);
		s->read.size = (uint32_t)shift(s, 4);
		s->read.stag = (uint32_t)shift(s, 4);
		s->read.to = shift(s, 8);
	} else if (s->opcode == ATOMIC_REQUEST) {
		s->atomic.code = (uint32_t)shift(s, 4);
		s->atomic.id = (uint32_t)shift(s, 4);
		s->atomic.stag = (uint32_t)shift(s, 4);
		s->atomic.to = shift(s, 8);
		s->atomic.data = shift(s, 8);
		s->atomic.mask = shift(s, 8);
		s->atomic.compare = shift(s, 8);
		s->atomic.compare_mask = shift(s, 8);
	}
}

static void shift_headers(struct segment *s)
{
	uint8_t ddp = (uint8_t)shift(s, 1), rdmap = (uint8_t)shift(s, 1);

	s->tagged = ddp & 0x80;
	s->last = ddp & 0x40;
	s->ddp_reserved = ddp >> 2 & 15;
	s->ddp_version = ddp & 3;
	s->rdmap_version = rdmap >> 6;
	s->rdmap_reserved = rdmap >> 4 & 3;
	s->opcode = rdmap & 15;
	s->stag = (uint32_t)shift(s, 4);
	if (s->tagged) {
		s->to = shift(s, 8);
	} else {
		s->qn = (uint32_t)shift(s, 4);
		s->msn = (uint32_t)shift(s, 4);
		s->mo = (uint32_t)shift(s, 4);
	}
	shift_request(s);
}

static void judge_headers(struct conn *c, const struct segment *s)
{
	int qn;

	judge_equal(&ddp_reserved_rule, s->ddp_reserved, 0);
	judge_equal(&ddp_version_rule, s->ddp_version, 1);
	judge_equal(&rdmap_reserved_rule, s->rdmap_reserved, 0);
	judge_equal(&rdmap_version_rule, s->rdmap_version, 1);
	if (s->opcode >= OPCODES_DEFINED)
		return;
	qn = kinds[s->opcode].qn;
	if (!judge_equal(&model_rule, s->tagged, qn == TAGGED) || qn == TAGGED)
		return;
	judge_equal(&queue_rule, s->qn, (uint64_t)qn);
	judge_equal(&msn_rule, s->msn, c->msn_in[qn] + 1);
	c->msn_in[qn] += s->last;
	if (s->opcode != SEND_INVALIDATE && s->opcode != SEND_SE_INVALIDATE)
		judge_equal(&invalidate_rule, s->stag, 0);
}

/* Most devices close behind their Terminate, and that ends this watch at once. */
static void judge_what_follows_terminate(struct conn *c)
{
	c->terminated = true;
	if (link_wait(c->link, 1, trial_settings.quiet_ms))
		judge(&last_rule, false, "nothing behind the Terminate",
		      hex_text(c->link->in, c->link->in_len));
}

bool get_segment(struct conn *c, struct segment *s, unsigned int ms)
{
	*s = (struct segment){ 0 };
	if (!get_fpdu(c, &s->fpdu, ms))
		return false;
	s->data = s->fpdu.ulpdu;
	s->len = s->fpdu.len;
	shift_headers(s);
	transcribe("came %s", segment_text(s));
	judge_headers(c, s);
	if (s->opcode == TERMINATE && s->last)
		judge_what_follows_terminate(c);
	return true;
}
