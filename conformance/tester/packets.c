/* SPDX-License-Identifier: BSD-2-Clause */
#include "packets.h"

#include <errno.h>
#include <inttypes.h>

#include "octets.h"
#include "relay.h"

/* RFC 5044 A.3: the left edge of TCP's window tells MPA how far the stream is complete. */
static const struct rule ack_rule = { "tcp.ack", "5044/6", MUST };

void need_packets(void)
{
	if (!trial_settings.packets)
		skip("needs --packets");
}

static struct flow *flow_of(const struct conn *c)
{
	need_packets();
	if (!c->link->flow)
		skip("needs a TCP connection to the device");
	return c->link->flow;
}

void wrap_after(uint32_t bytes)
{
	need_packets();
	relay_options.wrap_after = bytes;
}

void limit_window(uint16_t bytes)
{
	need_packets();
	relay_options.window = bytes;
}

/* Returns the sequence number of the first byte that is queued. */
static uint32_t origin(const struct flow *flow)
{
	return flow->ours.first + flow->ours.written;
}

size_t wrap_offset(const struct conn *c)
{
	return (uint32_t)-origin(flow_of(c));
}

struct span span_of(const struct conn *c, const struct segment *s)
{
	size_t from = (size_t)(s->fpdu.wire - c->out);

	return (struct span){ from, from + s->fpdu.wire_len };
}

/* Relays until `done` holds, the device resets the connection, or `ms` pass. */
static bool relay_until(const struct flow *flow, bool (*done)(const struct flow *, uint32_t),
			uint32_t seq, unsigned int ms)
{
	uint64_t deadline = in_ms(ms);

	relay_segments();
	while (!done(flow, seq) && !flow->theirs.reset && clock_us() < deadline)
		pause_ms(1);
	return done(flow, seq);
}

static bool has_gone_out(const struct flow *flow, uint32_t seq)
{
	return !seq_before(flow->ours.kernel_next, seq);
}

static bool is_acknowledged(const struct flow *flow, uint32_t seq)
{
	return !seq_before(flow->theirs.ack, seq);
}

static bool is_answered(const struct flow *flow, uint32_t seq)
{
	return is_acknowledged(flow, seq) &&
	       (!flow->ours.islands || flow->theirs.segments >= flow->theirs.segments_awaited);
}

static bool has_lost(const struct flow *flow, uint32_t seq)
{
	return flow->theirs.lost;
}

static const char *why_not(const struct flow *flow)
{
	return flow->theirs.reset ? "the device reset the connection" : timed_out();
}

static void send_segment(struct flow *flow, struct tcp_segment s, enum oddity oddity)
{
	/* What was flushed before must not be overtaken by chance. */
	if (!relay_until(flow, has_gone_out, origin(flow), patience()) && !flow->theirs.reset)
		stop("device.hung", "that the device reads what it is sent", timed_out());
	if (seq_before(flow->ours.whole, s.seq) && oddity == SOUND) {
		if (flow->theirs.segments_awaited < flow->theirs.segments)
			flow->theirs.segments_awaited = flow->theirs.segments;
		flow->theirs.segments_awaited++;
	}
	if (!flow_send(flow, s, oddity))
		stop("tester.socket", "that a TCP segment can be sent", strerror(errno));
	pause_ms(1); /* so that the device is likely to see this segment alone */
}

void put_tcp_bytes(struct conn *c, int64_t offset, const uint8_t *bytes, size_t len,
		   enum oddity oddity)
{
	static const char *const remarks[] = { [SOUND] = "",
					       [WRONG_CHECKSUM] = ", with a wrong checksum",
					       [OUT_OF_WINDOW] = ", moved out of the window" };
	struct flow *flow = flow_of(c);
	struct tcp_segment all = { .seq = origin(flow) + (uint32_t)offset,
				   .data = bytes,
				   .len = len };

	/* No window reaches this far, and the markers stay in their places. */
	if (oddity == OUT_OF_WINDOW)
		all.seq += 3U << 29;
	for (size_t done = 0; done < len; done += flow->mss) {
		struct tcp_segment s = tcp_slice(&all, done, smaller(done + flow->mss, len));

		transcribe("sent a TCP segment: %zu bytes from byte %" PRId64
			   ", at sequence number %" PRIu32 "%s",
			   s.len, offset + (int64_t)done, s.seq, remarks[oddity]);
		send_segment(flow, s, oddity);
	}
}

void put_tcp(struct conn *c, size_t from, size_t to)
{
	if (from > to || to > c->out_len)
		stop("tester.segment", text("a part of the %zu bytes that are queued", c->out_len),
		     text("bytes %zu to %zu", from, to));
	if (from < to)
		put_tcp_bytes(c, (int64_t)from, c->out + from, to - from, SOUND);
}

void put_span(struct conn *c, struct span span)
{
	put_tcp(c, span.from, span.to);
}

void put_tcp_fin(struct conn *c)
{
	struct flow *flow = flow_of(c);

	transcribe("sent a TCP segment: a FIN at byte %zu", c->out_len);
	send_segment(
		flow,
		(struct tcp_segment){ .seq = origin(flow) + (uint32_t)c->out_len, .flags = TH_FIN },
		SOUND);
}

static void judge_acks(const struct flow *flow)
{
	judge(&ack_rule, !flow->theirs.acked_unsent, "no ACK for bytes that have not been sent",
	      text("an ACK for %" PRIu32 " such bytes", flow->theirs.acked_unsent));
}

void await_tcp_acks(struct conn *c)
{
	const struct flow *flow = flow_of(c);

	relay_until(flow, is_answered, flow->ours.whole, trial_settings.quiet_ms);
	judge_acks(flow);
}

void expect_tcp_ack(struct conn *c, size_t offset)
{
	const struct flow *flow = flow_of(c);

	if (!relay_until(flow, is_acknowledged, origin(flow) + (uint32_t)offset, patience()))
		stop("tcp.ack", text("an ACK for %zu bytes", offset), why_not(flow));
}

void mend(struct conn *c)
{
	await_tcp_acks(c);
	flush(c);
}

void lose_incoming(struct conn *c, size_t from, size_t to)
{
	struct flow *flow = flow_of(c);

	relay_segments();
	transcribe("note of what comes next, bytes %zu to %zu are lost", from, to);
	flow->theirs.lose_from = flow->theirs.next + (uint32_t)from;
	flow->theirs.lose_to = flow->theirs.next + (uint32_t)to;
	flow->theirs.lost = false;
}

void await_loss(struct conn *c)
{
	const struct flow *flow = flow_of(c);

	if (!relay_until(flow, has_lost, 0, patience()))
		stop("message", "the bytes that are to be lost", why_not(flow));
}

void stop_losing(struct conn *c)
{
	struct flow *flow = flow_of(c);

	await_loss(c);
	transcribe("note from now on those bytes get through");
	flow->theirs.lose_to = flow->theirs.lose_from;
}

/* Returns whether this is data that the device has sent, and if so where it is in the stream. */
static bool is_their_data(const struct flow *flow, const struct packet *p, size_t *offset)
{
	*offset = p->segment.seq - flow->theirs.first;
	/* A keepalive may hold one byte of garbage (RFC 9293 3.8.4). */
	return !p->sent && p->segment.len > 1 && !(p->segment.flags & (TH_SYN | TH_RST)) &&
	       tcp_checksum_right(p->bytes, p->len, &flow->remote, &flow->local);
}

/* Returns all the bytes that the kernel has passed on from the device. */
static const uint8_t *their_stream(const struct link *link, size_t *len)
{
	uint8_t *stream, *end;

	*len = 0;
	for (const struct link_record *r = link->records; r; r = r->next)
		*len += r->sent ? 0 : r->len;
	end = stream = trial_alloc(*len);
	for (const struct link_record *r = link->records; r; r = r->next)
		if (!r->sent)
			end = mempcpy(end, r->bytes, r->len);
	return stream;
}

void expect_resent_alike(struct conn *c)
{
	const struct flow *flow = flow_of(c);
	size_t len, offset;
	const uint8_t *stream = their_stream(c->link, &len);

	for (const struct packet *p = flow->packets; p; p = p->next)
		if (is_their_data(flow, p, &offset) && offset < len)
			expect_bytes("tcp.retransmission", stream + offset, p->segment.data,
				     smaller(p->segment.len, len - offset));
}

void expect_aligned(struct conn *c, const struct segment *segments, size_t count, size_t mss)
{
	const struct flow *flow = flow_of(c);
	size_t end, start, offset, highest = 0;

	their_stream(c->link, &end);
	start = end -= c->link->in_len;
	for (size_t i = 0; i < count; i++)
		start -= segments[i].fpdu.wire_len;
	for (const struct packet *p = flow->packets; p; p = p->next) {
		size_t boundary = start;

		/* RFC 5044 A.1: a retransmission may be cut anew. */
		if (!is_their_data(flow, p, &offset) || offset < highest || offset >= end)
			continue;
		if (p->segment.len > mss)
			skip("an offload on the tester's host hides where the device's segments begin");
		highest = offset + p->segment.len;
		for (size_t i = 0; boundary < offset; i++)
			boundary += segments[i].fpdu.wire_len;
		if (offset > start && offset != boundary)
			expect("tcp.alignment", false, "an FPDU at the start of each TCP segment",
			       text("a segment that begins %zu bytes before the next FPDU",
				    boundary - offset));
	}
}
