/* SPDX-License-Identifier: BSD-2-Clause */
#include "train.h"

enum {
	PLAIN_REQUEST_LEN = 20
};

struct conn *open_controlled_stream(void)
{
	need_packets();
	return open_stream();
}

struct train queue_train_framed(struct conn *c, struct framing framing)
{
	struct train t = { .c = c, .target = region_of(TRAIN_WRITES * TRAIN_PAYLOAD, WRITABLE) };

	t.buffer = post_receive(c, 16);
	t.write = write_to(c, t.target, 0, t.target.len);
	t.write.framing = framing;
	for (size_t i = 0; i < TRAIN_WRITES; i++) {
		struct segment s = part_of(&t.write, i * TRAIN_PAYLOAD, TRAIN_PAYLOAD);

		queue(c, &s);
		t.fpdus[i] = span_of(c, &s);
	}
	t.send = send_of(c, t.buffer.len);
	queue(c, &t.send);
	t.fpdus[TRAIN_WRITES] = span_of(c, &t.send);
	t.len = c->out_len;
	return t;
}

struct train queue_train(struct conn *c)
{
	return queue_train_framed(c, (struct framing){ 0 });
}

struct fpdu frame_aside(const struct conn *c, struct segment *s)
{
	struct conn aside = { .markers_out = c->markers_out, .position_out = c->position_out };

	queue(&aside, s);
	transcribe("note that FPDU is no part of the stream");
	return s->fpdu;
}

void put_around(struct conn *c, struct span hole)
{
	put_tcp(c, 0, hole.from);
	put_tcp(c, hole.to, c->out_len);
}

void put_in_reverse(struct conn *c, size_t piece)
{
	for (size_t count = (c->out_len + piece - 1) / piece; count; count--)
		put_tcp(c, (count - 1) * piece, smaller(count * piece, c->out_len));
}

void expect_held(struct conn *c, enum work_queue queue)
{
	await_tcp_acks(c);
	if (completion_within(c, queue, trial_settings.quiet_ms).ok)
		stop("completion.none", "no completion while earlier bytes are missing",
		     "a success");
}

void expect_train_delivered(const struct train *t)
{
	expect_delivered(t->c, t->buffer, &t->send);
	expect_memory(t->target, 0, t->write.data, t->write.len);
	expect_surroundings_untouched(t->target);
}

void expect_train_arrives(const struct train *t)
{
	mend(t->c);
	expect_train_delivered(t);
}

void lose_and_resend(const struct train *t, struct span hole)
{
	put_around(t->c, hole);
	expect_held(t->c, RECEIVE_QUEUE);
	put_span(t->c, hole);
	expect_train_arrives(t);
	/* The device must have found its way back into the stream. */
	expect_alive(t->c);
}

struct conn *open_short_of_marker(size_t short_by, size_t wrap)
{
	size_t end = MARKER_INTERVAL - short_by, len;
	struct segment filler;
	struct conn *c;

	need_packets();
	agent();
	/* The tester initiates, so that it knows how long its startup frame is. */
	if (wrap)
		wrap_after((uint32_t)(PLAIN_REQUEST_LEN + end + wrap));
	c = wrap ? begin_as_initiator(request(plain_request(), DEFAULTS)) : open_stream();
	if (!c->markers_out)
		skip("the device does not ask for markers");
	len = end - c->position_out - (TRAIN_FPDU - TRAIN_PAYLOAD);
	filler = write_to(c, region_of(len, WRITABLE), 0, len);
	put(c, &filler);
	return c;
}

void spoil_second_crc(struct conn *c, const struct train *t)
{
	c->out[t->fpdus[1].to - 1] ^= 1;
	transcribe("note with the last bit of the second CRC inverted");
}
