/* SPDX-License-Identifier: BSD-2-Clause */
#include "flow.h"

#include "octets.h"
#include "raw.h"
#include "trial.h"

enum {
	DEFAULT_MSS = 536,
	LEAST_MSS = 48, /* it leaves room for data behind the longest SACK option */
	MOST_CAPTURED = 64 << 20
};

/* Bytes that have gone out behind a hole. */
struct island {
	struct island *next;
	uint32_t from, to;
};

static uint8_t built[RAW_ROOM];

static struct packet *capture(struct flow *flow, bool sent, const uint8_t *bytes, size_t len)
{
	struct packet *packet;

	if (flow->captured > MOST_CAPTURED)
		return NULL;
	flow->captured += sizeof(*packet) + len;
	packet = trial_alloc(sizeof(*packet) + len);
	*packet = (struct packet){ .microseconds = clock_us(), .sent = sent, .len = len };
	memcpy(packet->bytes, bytes, len);
	tcp_parse(packet->bytes, len, &packet->segment);
	*flow->packets_end = packet;
	flow->packets_end = &packet->next;
	return packet;
}

static void note_gone_out(struct flow *flow, uint32_t from, uint32_t to)
{
	flow->ours.next = seq_later(flow->ours.next, to);
	if (seq_before(flow->ours.whole, from)) {
		struct island *island = trial_alloc(sizeof(*island));

		*island = (struct island){ flow->ours.islands, from, to };
		flow->ours.islands = island;
		return;
	}
	flow->ours.whole = seq_later(flow->ours.whole, to);
	for (struct island **at = &flow->ours.islands; *at;) {
		if (seq_before(flow->ours.whole, (*at)->from)) {
			at = &(*at)->next;
		} else {
			flow->ours.whole = seq_later(flow->ours.whole, (*at)->to);
			*at = (*at)->next;
			at = &flow->ours.islands;
		}
	}
}

static bool to_device(struct flow *flow, struct tcp_segment s, enum oddity oddity)
{
	size_t len;

	s.from_port = (uint16_t)port_of(&flow->local);
	s.to_port = (uint16_t)port_of(&flow->remote);
	len = tcp_build(built, &s);
	tcp_set_checksum(built, len, &flow->local, &flow->remote);
	/* The checksum stays that of other data, as when a segment is damaged on its way. */
	if (oddity == WRONG_CHECKSUM)
		built[16] ^= 0x55;
	if (!raw_send(built, len, &flow->remote))
		return false;
	capture(flow, true, built, len);
	if (oddity == SOUND && tcp_end(&s) != s.seq)
		note_gone_out(flow, s.seq, tcp_end(&s));
	return true;
}

/* A segment that cannot be sent counts as lost, and TCP sends it again. */
static void to_kernel(struct flow *flow, struct tcp_segment s)
{
	size_t len;

	s.from_port = flow->stand_in_port;
	s.to_port = flow->socket_port;
	if (seq_before(flow->ours.kernel_next, s.ack))
		s.ack = flow->ours.kernel_next;
	s.ack -= flow->ours.shift;
	/*
	 * An unscaled window is often 65535 bytes. The kernel would fill it to the last, and so cut
	 * a long message at odd places, and at other ones in each run.
	 */
	if (s.window >= 4)
		s.window -= s.window % 4;
	for (size_t i = 0; i < s.sack_edges; i++)
		s.sack[i] -= flow->ours.shift;
	len = tcp_build(built, &s);
	tcp_set_checksum(built, len, &flow->local, &flow->local);
	raw_send(built, len, &flow->local);
}

bool flow_send(struct flow *flow, struct tcp_segment s, enum oddity oddity)
{
	/* PSH keeps the device's host from merging this segment with the next. */
	s.flags |= TH_ACK | TH_PUSH;
	s.ack = flow->ours.ack;
	s.window = flow->ours.window;
	return to_device(flow, s, oddity);
}

static void start_ours(struct flow *flow, uint32_t syn)
{
	uint32_t first = flow->options.wrap_after ? -flow->options.wrap_after : syn + 1;

	flow->ours.started = true;
	flow->ours.shift = first - (syn + 1);
	flow->ours.first = flow->ours.kernel_next = flow->ours.next = flow->ours.whole = first;
	flow->theirs.ack = first - 1;
}

/* Takes off what the device has from the case already, and tells the kernel that it has come. */
static void drop_acknowledged(struct flow *flow, struct tcp_segment *s)
{
	size_t acknowledged = flow->theirs.ack - s->seq;

	if (acknowledged > s->len)
		s->flags &= ~TH_FIN;
	*s = tcp_slice(s, smaller(acknowledged, s->len), s->len);
	to_kernel(flow, (struct tcp_segment){ .seq = flow->theirs.next,
					      .ack = flow->theirs.ack,
					      .flags = TH_ACK,
					      .window = flow->theirs.window });
}

/* The kernel hands over many segments in one, as it would to a network card that cuts them. */
static void send_in_segments(struct flow *flow, const struct tcp_segment *s)
{
	size_t room = flow->mss - tcp_options_length(s), done = 0;

	do {
		size_t end = smaller(done + room, s->len);

		to_device(flow, tcp_slice(s, done, end), SOUND);
		done = end;
	} while (done < s->len);
}

void flow_from_kernel(struct flow *flow, struct tcp_segment s)
{
	if (s.flags & TH_SYN && !flow->ours.started)
		start_ours(flow, s.seq);
	s.seq += flow->ours.shift;
	s.mss = (uint16_t)smaller(s.mss, flow->mss);
	if (flow->options.window && s.window > flow->options.window)
		s.window = flow->options.window;
	if (s.flags & TH_ACK) {
		flow->ours.ack = s.ack;
		flow->ours.window = s.window;
	}
	flow->ours.kernel_next = seq_later(flow->ours.kernel_next, tcp_end(&s));
	if (tcp_end(&s) == s.seq) {
		/* The device would take an ACK with the kernel's number for an old one. */
		if (seq_before(flow->ours.kernel_next, flow->ours.next))
			s.seq = s.flags & TH_RST ? flow->theirs.ack : flow->ours.next;
	} else if (!(s.flags & TH_SYN) && seq_before(s.seq, flow->theirs.ack)) {
		uint32_t end = tcp_end(&s);

		drop_acknowledged(flow, &s);
		if (!seq_before(flow->theirs.ack, end))
			s.seq = flow->ours.next;
	}
	send_in_segments(flow, &s);
}

static void start_theirs(struct flow *flow, struct tcp_segment *syn)
{
	if (!flow->theirs.started)
		flow->theirs.first = flow->theirs.next = syn->seq + 1;
	flow->theirs.started = true;
	flow->mss = smaller(flow->mss, syn->mss ? syn->mss : DEFAULT_MSS);
	if (flow->mss < LEAST_MSS)
		flow->mss = LEAST_MSS;
	syn->mss = (uint16_t)flow->mss;
}

static void note_ack(struct flow *flow, const struct tcp_segment *s)
{
	uint32_t excess = s->ack - flow->ours.whole;

	if (seq_before(flow->ours.whole, s->ack)) {
		if (excess > flow->theirs.acked_unsent)
			flow->theirs.acked_unsent = excess;
	} else if (!seq_before(s->ack, flow->theirs.ack)) {
		flow->theirs.ack = s->ack;
		flow->theirs.window = s->window;
	}
}

/* Returns where a sequence number falls in the segment's data, or the nearer end of that. */
static size_t place_in(const struct tcp_segment *s, uint32_t seq)
{
	return seq_before(seq, s->seq) ? 0 : smaller(seq - s->seq, s->len);
}

void flow_from_device(struct flow *flow, struct tcp_segment s, const uint8_t *bytes, size_t len)
{
	struct packet *packet = capture(flow, false, bytes, len);
	size_t lose_from = place_in(&s, flow->theirs.lose_from);
	size_t lose_to = place_in(&s, flow->theirs.lose_to);

	if (!tcp_checksum_right(bytes, len, &flow->remote, &flow->local)) {
		transcribe("came a TCP segment with a wrong checksum, which is dropped");
		return;
	}
	if (packet)
		tcp_set_checksum(packet->bytes, len, &flow->remote, &flow->local);
	if (s.flags & TH_SYN)
		start_theirs(flow, &s);
	flow->theirs.segments++;
	flow->theirs.reset |= !!(s.flags & TH_RST);
	flow->theirs.next = seq_later(flow->theirs.next, tcp_end(&s));
	if (s.flags & TH_ACK && flow->ours.started)
		note_ack(flow, &s);
	if (lose_from >= lose_to) {
		to_kernel(flow, s);
		return;
	}
	flow->theirs.lost = true;
	if (lose_from)
		to_kernel(flow, tcp_slice(&s, 0, lose_from));
	if (lose_to < s.len)
		to_kernel(flow, tcp_slice(&s, lose_to, s.len));
}
