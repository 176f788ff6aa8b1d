/* SPDX-License-Identifier: BSD-2-Clause */
#include "termination.h"

#include <string.h>

#include "octets.h"

enum {
	CONTROL_LEN = 4,
	LENGTH_LEN = 2,
	LAYER_MASK = 0xf000,
	TYPE_MASK = 0x0f00,
	CODE_MASK = 0x00ff,
	LAYER_RDMAP = 0,
	LAYER_LLP = 2,
	REMOTE_PROTECTION = 0x01
};

#define FIELD(name, check, level) static const struct rule name = { check, "5040/4.8", level }
FIELD(size_rule, "terminate.size", MUST);
FIELD(layout_rule, "terminate.layout", MUST);
FIELD(layer_rule, "terminate.layer", MUST);
FIELD(type_rule, "terminate.type", MUST);
FIELD(code_rule, "terminate.code", MUST);
FIELD(reserved_rule, "terminate.reserved", MUST);
FIELD(m_rule, "terminate.m-bit", SHOULD);
FIELD(d_rule, "terminate.d-bit", SHOULD);
FIELD(r_advice, "terminate.r-bit", SHOULD);
FIELD(r_rule, "terminate.r-bit", MUST);
FIELD(segment_length_rule, "terminate.segment-length", MUST);
FIELD(ddp_header_rule, "terminate.ddp-header", MUST);
FIELD(rdma_header_rule, "terminate.rdma-header", MUST);
static const struct rule sent_rule = { "terminate.sent", "5040/7.1", MUST };
static const struct rule sent_advice = { "terminate.sent", "5040/6.2.1", SHOULD };

void (*terminate_observer)(struct causes causes);

/* What is still to be judged of a Terminate. */
struct fields {
	uint16_t cause;
	uint8_t bits;
	const uint8_t *rest;
	size_t left;
};

static const char *cause_text(unsigned int cause)
{
	return text("%u/%u/%02x", cause >> 12, cause >> 8 & 15, cause & 255);
}

static const char *causes_text(struct causes causes)
{
	const char *all = "layer/type/code";

	for (size_t i = 0; i < causes.count; i++)
		all = text("%s%s %s", all, i ? " or" : "", cause_text(causes.list[i]));
	return all;
}

/* RFC 5040 figure 9: a Local Catastrophic Error may have any code. */
static uint16_t difference(enum cause expected, uint16_t got)
{
	return (expected ^ got) & (expected == LOCAL_CATASTROPHIC ? ~CODE_MASK : UINT16_MAX);
}

static bool type_fits(struct causes causes, uint16_t cause)
{
	for (size_t i = 0; i < causes.count; i++)
		if (!(difference(causes.list[i], cause) & (LAYER_MASK | TYPE_MASK)))
			return true;
	return false;
}

static uint16_t nibbles_swapped(uint16_t cause)
{
	return (uint16_t)((cause & 0x0f00) << 4 | (cause & 0xf000) >> 4 | (cause & 0xff));
}

bool terminate_says(const struct segment *t, enum cause cause)
{
	return t->opcode == TERMINATE && t->len >= CONTROL_LEN &&
	       (unpack(t->data, 2) == cause || unpack(t->data, 2) == nibbles_swapped(cause));
}

/*
 * C bit-fields on a little-endian host swap the two nibbles and put M, D and R at the low end of
 * their byte. That is one defect: name it, then judge the fields as they were meant.
 */
static struct fields read_control(const struct segment *t, struct causes causes)
{
	struct fields f = { (uint16_t)unpack(t->data, 2), t->data[2], t->data + CONTROL_LEN,
			    t->len - CONTROL_LEN };
	uint16_t swapped = nibbles_swapped(f.cause);
	bool bit_fields = f.bits ? f.bits <= 7 && f.left
				 : !type_fits(causes, f.cause) && type_fits(causes, swapped);

	/* Without the swap, these would be codes that their layer does not have. */
	bit_fields |= !f.bits && (f.cause >> 8 == 0x21 || f.cause >> 8 == 0x02) &&
		      (f.cause & 0xff) >= 1 && (f.cause & 0xff) <= 4;
	if (bit_fields) {
		f.cause = swapped;
		f.bits = (uint8_t)((f.bits & 1) << 7 | (f.bits & 2) << 5 | (f.bits & 4) << 3);
		judge(&layout_rule, false, text("%04x%02x00", f.cause, f.bits),
		      text("%s: Layer and EType swapped, and M, D, R at 0x01, 0x02, 0x04, as Linux siw has them",
			   hex_text(t->data, CONTROL_LEN)));
	}
	judge_equal(&reserved_rule, (uint16_t)((f.bits & 0x1f) << 8 | t->data[3]), 0);
	return f;
}

/* A wrong layer counts for a little more than a wrong type, and that for more than a code. */
static unsigned int distance(uint16_t wrong)
{
	return 6 * !!(wrong & LAYER_MASK) + 5 * !!(wrong & TYPE_MASK) + 4 * !!(wrong & CODE_MASK);
}

/* Layer, type and code are each compared with the nearest of the acceptable causes. */
static void judge_cause(uint16_t cause, struct causes causes)
{
	const char *expected = causes_text(causes), *got = cause_text(cause);
	uint16_t wrong = UINT16_MAX;

	for (size_t i = 0; i < causes.count; i++)
		if (distance(difference(causes.list[i], cause)) < distance(wrong))
			wrong = difference(causes.list[i], cause);
	judge(&layer_rule, !(wrong & LAYER_MASK), expected, got);
	judge(&type_rule, !(wrong & TYPE_MASK), expected, got);
	judge(&code_rule, !(wrong & CODE_MASK), expected, got);
}

/* Takes a field whose bit is set. `expected` is NULL where any value will do. */
static void judge_field(struct fields *f, const struct rule *rule, const uint8_t *expected,
			size_t len)
{
	if (judge(rule, f->left >= len, text("the %zu bytes that its bit announces", len),
		  text("%zu bytes", f->left)) &&
	    expected)
		judge_bytes(rule, f->rest, expected, len);
	len = smaller(len, f->left);
	f->rest += len;
	f->left -= len;
}

/* RFC 5040 figure 10: which headers belong to which error. */
static void judge_bits(const struct fields *f, const struct segment *offender, bool whole_read)
{
	unsigned int kind = f->cause >> 8;

	if (kind == LOCAL_CATASTROPHIC >> 8 || kind >> 4 == LAYER_LLP) {
		judge(&d_rule, !(f->bits & TERMINATE_D), "no header with this error", "D set");
		return;
	}
	if (!offender || kind == DDP_CATASTROPHIC >> 8)
		return;
	judge(&m_rule, f->bits & (TERMINATE_M | TERMINATE_D), "M and the segment's length",
	      "M clear");
	if (offender->fpdu.len >= header_length(offender))
		judge(&d_rule, f->bits & TERMINATE_D, "D and the segment's DDP header", "D clear");
	/* RFC 5040 7.1 rule 3; figure 10 asks for it only with a Remote Protection Error. */
	if (whole_read && kind == REMOTE_PROTECTION)
		judge(&r_rule, f->bits & TERMINATE_R, "R and the Read Request's header", "R clear");
	else if (whole_read && kind >> 4 == LAYER_RDMAP && !offender->len)
		judge(&r_advice, f->bits & TERMINATE_R, "R and the Read Request's header",
		      "R clear");
}

static void judge_returned(struct fields *f, const struct segment *offender, bool whole_read)
{
	const uint8_t *ulpdu = offender ? offender->fpdu.ulpdu : NULL;
	bool looks_tagged = f->left > LENGTH_LEN && f->rest[LENGTH_LEN] & 0x80;
	size_t header =
		(offender ? offender->tagged : looks_tagged) ? TAGGED_HEADER : UNTAGGED_HEADER;
	uint8_t length[LENGTH_LEN];

	pack(length, LENGTH_LEN, offender ? offender->fpdu.len : 0);
	if (f->bits & (TERMINATE_M | TERMINATE_D))
		judge_field(f, &segment_length_rule,
			    offender && f->bits & TERMINATE_M ? length : NULL, LENGTH_LEN);
	if (f->bits & TERMINATE_D)
		judge_field(f, &ddp_header_rule,
			    offender && offender->fpdu.len >= header ? ulpdu : NULL, header);
	if (!(f->bits & TERMINATE_R))
		return;
	/* Fields behind clear bits may be there as zeros, so this one is found from the end. */
	if (!(f->bits & TERMINATE_D) && f->left > READ_HEADER) {
		f->rest += f->left - READ_HEADER;
		f->left = READ_HEADER;
	}
	if (offender && offender->opcode == READ_REQUEST) {
		judge_field(f, &rdma_header_rule, whole_read ? ulpdu + header : NULL, READ_HEADER);
	} else if (f->cause >> 8 == REMOTE_PROTECTION) {
		/* Figure 10 has R for all of these, and 7.1 rule 2 makes the header zero. */
		judge_field(f, &rdma_header_rule, trial_alloc(READ_HEADER), READ_HEADER);
	} else {
		judge(&rdma_header_rule, false, "R only for a Read Request", "R set");
		f->left = 0;
	}
}

void judge_terminate(const struct segment *t, const struct segment *offender, struct causes causes)
{
	bool whole_read = offender && offender->opcode == READ_REQUEST && !offender->tagged &&
			  offender->qn == 1 && !offender->cut;
	struct fields f;

	if (terminate_observer)
		terminate_observer(causes);
	if (!judge(&size_rule, t->len >= CONTROL_LEN && t->last && !t->mo,
		   "one whole segment with a control word", segment_text(t)))
		return;
	f = read_control(t, causes);
	judge_cause(f.cause, causes);
	judge_bits(&f, offender, whole_read);
	judge_returned(&f, offender, whole_read);
	judge(&size_rule, !memcmp(f.rest, trial_alloc(f.left), f.left),
	      "nothing but zeros behind the fields that M, D and R announce",
	      hex_text(f.rest, f.left));
}

bool await_terminate(struct conn *c, const struct segment *offender, struct causes causes)
{
	/* RFC 5040 6.2.1: for an error that MPA finds in an FPDU, a Terminate is a SHOULD. */
	bool framing = causes.list[0] == BAD_CRC || causes.list[0] == BAD_MARKER;
	const struct rule *rule = framing ? &sent_advice : &sent_rule;
	const char *expected = text("a Terminate with %s", causes_text(causes));
	struct segment t;

	if (!get_segment(c, &t, patience()))
		return judge(rule, false, expected, link_silence(c->link));
	if (t.opcode != TERMINATE)
		return judge(&sent_rule, false, expected, segment_text(&t));
	judge_terminate(&t, offender, causes);
	return true;
}

struct segment terminate_of(struct conn *c, enum cause cause, const struct segment *offender)
{
	struct segment s = segment_of(c, TERMINATE, 0);
	uint8_t *body = trial_alloc(CONTROL_LEN + LENGTH_LEN + UNTAGGED_HEADER + READ_HEADER);

	pack(body, 2, cause);
	s.data = body;
	s.len = CONTROL_LEN;
	if (offender) {
		bool read = offender->opcode == READ_REQUEST;
		size_t returned = header_length(offender) + (read ? READ_HEADER : 0);

		body[2] = TERMINATE_M | TERMINATE_D | (read ? TERMINATE_R : 0);
		memcpy(pack(body + CONTROL_LEN, LENGTH_LEN, offender->fpdu.len),
		       offender->fpdu.ulpdu, returned);
		s.len += LENGTH_LEN + returned;
	}
	return s;
}
