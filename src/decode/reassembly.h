/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Turns the captured segments of one TCP connection back into its two byte streams. In this file a
 * stream is always one of those. Each byte comes out once, in order, and after the bytes of the
 * other direction that its segment acknowledges. So an answer follows its question even in a
 * capture that has them the other way round.
 */
#ifndef DECODE_REASSEMBLY_H
#define DECODE_REASSEMBLY_H

#include "decode/packet.h"
#include "util/list.h"

struct stream_event {
	enum {
		STREAM_DATA,
		STREAM_GAP, /* @length bytes were sent but not captured */
		STREAM_FIN,
		STREAM_RESET,
	} kind;
	int side; /* the sender: 0 or 1 */
	struct stamp stamp;
	const uint8_t *data;
	size_t length;
	bool answers_unseen; /* the sender had received bytes that the capture lacks */
	bool one_sided;	     /* nothing at all has been seen of the other side */
};

struct reassembly {
	void (*deliver)(struct reassembly *reassembly, const struct stream_event *event);
	struct stream {
		struct list held; /* segments that came too early, by sequence number */
		uint32_t first;	  /* the sequence number of the first byte */
		uint32_t next;
		bool started, finished;
		bool awaited; /* it spoke first, so the other side waits for its start */
	} streams[2];
	size_t held_count, held_bytes;
};

void reassembly_init(struct reassembly *reassembly,
		     void (*deliver)(struct reassembly *, const struct stream_event *));

/* Takes a segment that @side sent, and delivers all that is now in order. */
void reassembly_add(struct reassembly *reassembly, int side, const struct tcp_segment *captured);

/*
 * Stops waiting for missing segments, and delivers all that is held, with gaps. Afterwards there is
 * nothing to free.
 */
void reassembly_flush(struct reassembly *reassembly);

#endif
