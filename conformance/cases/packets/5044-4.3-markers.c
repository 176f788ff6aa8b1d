/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5044 section 4.3: markers behind a hole, across the wrap, and sent again. */
#define SECTION "5044/4.3"
#include "train.h"

/* The train's first FPDU is lost, and a marker falls `offset` bytes into its second. */
static void marker_behind_hole(size_t offset, size_t wrap)
{
	struct train t = queue_train(open_short_of_marker(TRAIN_FPDU + offset, wrap));

	lose_and_resend(&t, t.fpdus[0]);
}

/* A marker falls 60 bytes into the train's first FPDU, and these bytes of that FPDU are lost. */
static void hole_near_marker(size_t from, size_t to)
{
	struct train t = queue_train(open_short_of_marker(60, 0));

	lose_and_resend(&t, (struct span){ from, to });
}

CASE("tcp-marker-in-payload", MUST, "A marker in the payload of an FPDU behind a hole is removed.")
{
	marker_behind_hole(40, 0);
}

CASE("tcp-marker-between-fpdus", MUST,
     "A marker of zero that begins the segment behind a hole belongs to the FPDU after it.")
{
	marker_behind_hole(0, 0);
}

CASE("tcp-marker-in-header", MUST,
     "A marker in the DDP header of an FPDU behind a hole is removed.")
{
	marker_behind_hole(8, 0);
}

CASE("tcp-marker-before-crc", MUST,
     "A marker just before the CRC of an FPDU behind a hole is covered by that CRC.")
{
	marker_behind_hole(TRAIN_FPDU - CRC_LEN, 0);
}

CASE("tcp-marker-points-into-hole", MUST, "A marker may point to a header that has not come yet.")
{
	hole_near_marker(0, 40);
}

CASE("tcp-marker-lost", MUST, "A hole may be just the four bytes of a marker.")
{
	hole_near_marker(60, 60 + MARKER_LEN);
}

CASE("tcp-marker-half-lost", MUST, "A hole may end between the two bytes of FPDUPTR.")
{
	hole_near_marker(50, 60 + MARKER_LEN - 1);
}

CASE("tcp-marker-points-across-wrap", MUST,
     "The sequence number may wrap between a marker and the header that it points to.")
{
	marker_behind_hole(40, TRAIN_FPDU + 20);
}

CASE("tcp-marker-holds-wrap", MUST, "The sequence number may wrap inside a marker behind a hole.")
{
	marker_behind_hole(40, TRAIN_FPDU + 40 + 2);
}

CASE("tcp-markers-beyond-wrap", MUST,
     "Markers keep their places when the sequence number wraps in a hole before them.")
{
	marker_behind_hole(40, 61);
}

CASE("tcp-markers-sent-again", MUST,
     "What is sent again from the middle of a marker has the same markers and CRCs.")
{
	struct region source;
	struct message m;
	struct conn *c;
	size_t marker;

	need_packets();
	c = open_stream_from_marker_sender();
	source = filled_region(1500, LOCAL_ONLY);
	device_sends(c, 4);
	marker = MARKER_INTERVAL - c->position_in % MARKER_INTERVAL;
	lose_incoming(c, marker + 2, marker + MARKER_INTERVAL + 100);
	post(c, (struct work){ .op = "send", .buffer = source });
	stop_losing(c);
	m = get_message(c, SEND);
	expect_payload(&m, source.content, source.len);
	expect_resent_alike(c);
}
