/* SPDX-License-Identifier: BSD-2-Clause */
#include "message.h"

#include <string.h>

#include "octets.h"

enum {
	MAX_MESSAGE = 16 << 20,
	MAX_SEGMENTS = 1 << 17
};

static const struct rule same_header_rule = { "message.header", "5041/4.2", MUST };
static const struct rule offset_rule = { "message.offsets", "5041/5.2", MUST };
static const struct rule request_rule = { "request.length", "5040/4.2", MUST };

struct segment send_of(struct conn *c, size_t len)
{
	return segment_of(c, SEND, len);
}

struct segment write_to(struct conn *c, struct region r, int64_t offset, size_t len)
{
	struct segment s = segment_of(c, WRITE, len);

	s.stag = r.stag;
	s.to = r.to + (uint64_t)offset;
	return s;
}

struct segment read_of(struct conn *c, struct region r, int64_t offset, uint32_t size)
{
	struct segment s = segment_of(c, READ_REQUEST, 0);

	s.read.sink_stag = TESTER_STAG + (s.msn << 8);
	s.read.sink_to = TESTER_TO;
	s.read.size = size;
	s.read.stag = r.stag;
	s.read.to = r.to + (uint64_t)offset;
	return s;
}

struct segment response_to(struct conn *c, const struct segment *read)
{
	struct segment s = segment_of(c, READ_RESPONSE, smaller(read->read.size, MAX_MESSAGE));

	s.stag = read->read.sink_stag;
	s.to = read->read.sink_to;
	return s;
}

void answer_read(struct conn *c, const struct segment *read)
{
	struct segment response = response_to(c, read);

	put_message(c, &response);
}

struct segment fetch_add_at(struct conn *c, struct region r, int64_t offset, uint64_t addend)
{
	struct segment s = segment_of(c, ATOMIC_REQUEST, 0);

	s.atomic.code = FETCH_ADD;
	s.atomic.id = 0xa70c0000 + s.msn;
	s.atomic.stag = r.stag;
	s.atomic.to = r.to + (uint64_t)offset;
	s.atomic.data = addend;
	s.atomic.compare_mask = UINT64_MAX;
	return s;
}

struct segment compare_swap_at(struct conn *c, struct region r, int64_t offset, uint64_t compare,
			       uint64_t swap)
{
	struct segment s = fetch_add_at(c, r, offset, swap);

	s.atomic.code = COMPARE_SWAP;
	s.atomic.mask = UINT64_MAX;
	s.atomic.compare = compare;
	return s;
}

uint32_t unknown_stag(struct region r)
{
	return r.stag ^ 0x5a5a5a00;
}

static uint64_t offset_of(const struct segment *s)
{
	return s->tagged ? s->to : s->mo;
}

/* Segments may come in any order, but together they must cover the message once. */
static void reassemble(struct message *m)
{
	uint64_t base = m->head.tagged ? m->head.to : 0;
	uint8_t *data = trial_alloc(m->len), *covered = trial_alloc(m->len);

	for (size_t i = 0; i < m->count; i++)
		base = offset_of(&m->segments[i]) < base ? offset_of(&m->segments[i]) : base;
	for (const struct segment *s = m->segments; s < m->segments + m->count; s++) {
		uint64_t at = offset_of(s) - base;

		if (s->stag != m->head.stag)
			judge(&same_header_rule, false, "one STag in all segments",
			      segment_text(s));
		if (at > m->len - s->len || memchr(covered + at, 1, s->len) ||
		    (s->last && !s->tagged && at + s->len != m->len)) {
			judge(&offset_rule, false, "segments that cover the message once",
			      segment_text(s));
			continue;
		}
		memset(covered + at, 1, s->len);
		memcpy(data + at, s->data, s->len);
	}
	m->head.to = base;
	m->data = data;
}

struct message get_message(struct conn *c, enum opcode opcode)
{
	struct message m = { 0 };
	struct segment s;

	do {
		const char *expected = text(
			"%s %s",
			m.count ? "the rest of the" : "the next message:", opcode_text(opcode));

		if (!get_segment(c, &s, patience()))
			stop("message", expected, link_silence(c->link));
		if (s.opcode != opcode || m.len > MAX_MESSAGE || m.count == MAX_SEGMENTS)
			stop("message", expected, segment_text(&s));
		if (!(m.count & (m.count - 1))) {
			struct segment *more = trial_alloc((2 * m.count + 1) * sizeof(s));

			m.segments = m.count ? memcpy(more, m.segments, m.count * sizeof(s)) : more;
		}
		m.segments[m.count++] = s;
		m.len += s.len;
	} while (!s.last);
	m.head = m.segments[0];
	reassemble(&m);
	if (opcode == READ_REQUEST || opcode == ATOMIC_REQUEST)
		judge(&request_rule, !m.len, "nothing behind the request's header",
		      segment_text(&s));
	return m;
}

void expect_payload(const struct message *m, const uint8_t *data, size_t len)
{
	if (expect_equal("message.length", m->len, len))
		expect_bytes("message.data", m->data, data ? data : trial_alloc(len), len);
}

struct completion expect_delivered(struct conn *c, struct region buffer, const struct segment *send)
{
	struct completion done = expect_success(c, RECEIVE_QUEUE);

	expect_equal("completion.length", done.len, send->len);
	expect_memory(buffer, 0, send->data, send->len);
	return done;
}

struct completion deliver(struct conn *c, struct segment *send)
{
	struct region buffer = post_receive(c, send->len + 16);

	put_message(c, send);
	return expect_delivered(c, buffer, send);
}

void expect_alive(struct conn *c)
{
	struct segment s = send_of(c, 4);

	deliver(c, &s);
}

void expect_placed(struct conn *c, struct region r, const struct segment *write)
{
	expect_alive(c);
	expect_memory(r, write->to - r.to, write->data, write->len);
}

struct message expect_response(struct conn *c, const struct segment *read, struct region r)
{
	struct message m = get_message(c, READ_RESPONSE);

	expect_equal("response.stag", m.head.stag, read->read.sink_stag);
	expect_equal("response.to", m.head.to, read->read.sink_to);
	expect_payload(&m, r.content ? r.content + (read->read.to - r.to) : NULL, read->read.size);
	return m;
}

uint64_t expect_atomic_response(struct conn *c, const struct segment *atomic)
{
	struct message m = get_message(c, ATOMIC_RESPONSE);

	/* RFC 7306 figure 6. Its section 4 says 32 in error. */
	if (m.len != 12)
		stop("atomic.length", "an Atomic Response of 12 bytes", segment_text(&m.head));
	expect_equal("atomic.id", unpack(m.data, 4), atomic->atomic.id);
	return unpack(m.data + 4, 8);
}

void expect_atomic(struct conn *c, struct segment *atomic, struct region r, uint64_t before,
		   uint64_t after)
{
	put(c, atomic);
	expect_equal("atomic.original", expect_atomic_response(c, atomic), before);
	expect_equal("atomic.result", load_word(r, 0), after);
	expect_surroundings_untouched(r);
}

static struct region local_buffer(const struct conn *c, size_t len)
{
	return len ? filled_region(len, c->app.pd ? OTHER_PD : LOCAL_ONLY) : (struct region){ 0 };
}

static struct message device_emits(struct conn *c, struct work work, enum opcode opcode)
{
	struct message m;

	post(c, work);
	m = get_message(c, opcode);
	expect_payload(&m, work.buffer.content, work.buffer.len);
	expect_success(c, SEND_QUEUE);
	return m;
}

struct message device_sends(struct conn *c, size_t len)
{
	return device_emits(c, (struct work){ .op = "send", .buffer = local_buffer(c, len) }, SEND);
}

struct message device_writes(struct conn *c, size_t len)
{
	struct work work = {
		.op = "write", .buffer = local_buffer(c, len), .stag = TESTER_STAG, .to = TESTER_TO
	};

	return device_emits(c, work, WRITE);
}

void device_fills_to(struct conn *c, size_t offset)
{
	enum {
		FRAMING = 2 + TAGGED_HEADER + CRC_LEN,
		SHORTEST = FRAMING + 4,
		LONGEST = 128,
		MOST_WRITES = 16
	};

	for (int writes = 0; writes < MOST_WRITES; writes++) {
		size_t left = (offset - c->position_in) % MARKER_INTERVAL, wire_len = LONGEST;

		if (!left)
			return;
		if (left > LONGEST)
			wire_len = smaller(LONGEST, left - SHORTEST);
		else if (left >= SHORTEST)
			wire_len = left;
		device_writes(c, wire_len - FRAMING);
	}
	skip("the device cuts even short messages, so no FPDU can be put where the case needs it");
}

void expect_nothing_more(struct conn *c)
{
	device_sends(c, 4);
}

uint64_t post_read(struct conn *c, struct region sink)
{
	return post(c,
		    (struct work){
			    .op = "read", .buffer = sink, .stag = TESTER_STAG, .to = TESTER_TO });
}

struct segment device_reads(struct conn *c, struct region sink)
{
	post_read(c, sink);
	return get_message(c, READ_REQUEST).head;
}

struct segment device_requests_atomic(struct conn *c, struct work work)
{
	work.buffer = work.buffer.len ? work.buffer : region_of(8, WRITABLE);
	work.stag = TESTER_STAG;
	work.to = TESTER_TO;
	post(c, work);
	return get_message(c, ATOMIC_REQUEST).head;
}

static void expect_reads_outstanding(struct conn *c, unsigned int least, unsigned int most)
{
	struct region sink = region_of(8, WRITABLE);
	struct segment oldest, response;
	unsigned int came = 1;

	if (!most)
		skip("needs an ORD of 1");
	oldest = device_reads(c, sink);
	response = response_to(c, &oldest);
	for (; came < least; came++)
		device_reads(c, sink);
	for (unsigned int posted = came; posted <= most; posted++)
		post_read(c, sink);
	for (; came < most && link_wait(c->link, 1, trial_settings.quiet_ms); came++)
		get_message(c, READ_REQUEST);
	if (came == most)
		expect_silence(c, text("while %u Reads are outstanding", most));
	put(c, &response);
	get_message(c, READ_REQUEST);
}

void expect_read_depth(struct conn *c, unsigned int depth)
{
	expect_reads_outstanding(c, depth, depth);
}

void expect_read_depth_at_most(struct conn *c, unsigned int depth)
{
	expect_reads_outstanding(c, 1, depth);
}

void expect_reads_served(struct conn *c, unsigned int depth)
{
	enum {
		SIZE = 2000
	};
	struct region r = filled_region(SIZE + depth, READABLE);
	struct segment *reads = trial_alloc(depth * sizeof(*reads));

	for (unsigned int i = 0; i < depth; i++) {
		reads[i] = read_of(c, r, i, SIZE);
		queue(c, &reads[i]);
	}
	flush(c);
	for (unsigned int i = 0; i < depth; i++)
		expect_response(c, &reads[i], r);
}

bool waits_for_buffer(struct conn *c, struct segment *s, struct region buffer)
{
	put(c, s);
	return !comes_in_long_watch(c) && !c->link->end && try_post_receive_into(c, buffer);
}

/* A device that waits may give up at any moment, even as the receive is posted. */
struct completion expect_refused_or_held(struct conn *c, struct segment *s, struct region buffer)
{
	struct completion done = { 0 };

	if (waits_for_buffer(c, s, buffer))
		done = completion_or_flush(c, RECEIVE_QUEUE);
	if (!done.ok)
		expect_terminate(c, s, NO_BUFFER, MSN_OUT_OF_RANGE);
	return done;
}

struct region revocable_region(struct conn *c, size_t len)
{
	struct region r = try_window(c, len, READ_WRITE);

	return r.window ? r : region_of(len, READ_WRITE);
}

struct completion invalidate(struct conn *c, struct region r, enum opcode opcode, size_t len)
{
	struct region buffer = post_receive(c, len + 16);
	struct segment s = segment_of(c, opcode, len);
	struct completion done;

	s.stag = r.stag;
	put_message(c, &s);
	if (r.window)
		return expect_delivered(c, buffer, &s);
	/* RFC 5040 8.1.1 rule 7 lets a device refuse, as other streams could use a region. */
	done = completion_or_flush(c, RECEIVE_QUEUE);
	if (!done.found && !link_wait(c->link, 1, 0) && !c->link->end)
		stop("completion.success", "that the Send is delivered or refused", timed_out());
	if (!done.ok)
		skip("the device has no windows, and does not let a peer invalidate a region");
	expect_memory(buffer, 0, s.data, len);
	return done;
}
