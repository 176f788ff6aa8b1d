/* SPDX-License-Identifier: BSD-2-Clause */
/* The startup frames, and negotiation. test/wire has the same rules as literal frames. */
#include "mpa/negotiate.h"
#include "support/raw.h"

TEST(frame_is_parsed_only_when_whole)
{
	struct bytes bytes = hex(REPLY "f0 02 0006 d234 5678 'pd' 'next'");
	uint8_t out[MPA_MAX_STARTUP_FRAME];
	struct mpa_startup frame;
	size_t size;

	for (size_t have = 0; have <= bytes.length; have++) {
		expect(!mpa_startup_parse(MPA_REPLY, bytes.data, have, &frame, &size));
		expect_eq(size, have < 26 ? 0 : 26);
	}
	expect(frame.markers && frame.crc && frame.rejected && frame.enhanced &&
	       frame.peer_to_peer);
	expect(frame.revision == 2 && frame.ird == 0x1234 && frame.ord == 0x1678);
	expect_eq(frame.rtr, MPA_RTR_SEND | MPA_RTR_READ);
	expect_hex(frame.private_data, frame.private_data_length, "'pd'");
	expect_eq(mpa_startup_encode(&frame, out), 26);
	expect_same(out, bytes.data, 26);
}

static const struct {
	enum mpa_frame_kind kind;
	const char *bytes, *words;
} bad_frames[] = {
	{ MPA_REQUEST, "'G'", "not speak MPA" },
	{ MPA_REQUEST, "'MPA ID Req Framf'", "not speak MPA" },
	{ MPA_REQUEST, REPLY, "Reply" },
	{ MPA_REPLY, REQUEST, "Request" },
	{ MPA_REQUEST, REQUEST "40 00 0000", "revision" },
	{ MPA_REQUEST, REQUEST "40 01 0201", "PD_Length" },
	{ MPA_REPLY, REPLY "50 02 0003", "PD_Length" },
};

TEST_EACH(bad_frame_is_named_as_soon_as_it_shows, bad_frames)
{
	struct bytes bytes = hex("%s", bad_frames[row].bytes);
	struct mpa_startup frame;
	size_t size;
	const char *problem =
		mpa_startup_parse(bad_frames[row].kind, bytes.data, bytes.length, &frame, &size);

	expect(problem);
	expect_text(problem, bad_frames[row].words);
}

/* Each index below OFFERS is another combination. */
#define OFFERS (2 * 2 * 8 * 3 * 3)

static struct mpa_offer offer(unsigned int index, uint8_t revision)
{
	static const uint16_t depths[] = { 0, 1, 9 };

	return (struct mpa_offer){ .revision = revision,
				   .markers = index & 1,
				   .crc = index & 2,
				   .rtr = index >> 2 & 7,
				   .ird = depths[index / 32 % 3],
				   .ord = depths[index / 96],
				   .max_ird = 64 };
}

static struct mpa_startup over_the_wire(struct mpa_startup sent)
{
	uint8_t wire[MPA_MAX_STARTUP_FRAME];
	struct mpa_startup received;
	size_t size;

	expect(!mpa_startup_parse(sent.kind, wire, mpa_startup_encode(&sent, wire), &received,
				  &size));
	expect(size);
	received.private_data = NULL;
	return received;
}

static void negotiate(struct mpa_offer ours, struct mpa_offer theirs)
{
	struct mpa_mode initiator, responder;
	struct mpa_startup request = over_the_wire(mpa_make_request(&ours));
	struct mpa_startup reply = over_the_wire(mpa_make_reply(&theirs, &request, &responder));
	enum mpa_error error = mpa_take_reply(&ours, &reply, &initiator);
	bool peer_to_peer = ours.revision == 2 && ours.rtr;

	/* RFC 5044 7.1.1 */
	expect(initiator.initiator && !responder.initiator);
	expect(initiator.crc == (ours.crc || theirs.crc) && responder.crc == initiator.crc);
	expect(initiator.send_markers == theirs.markers &&
	       responder.receive_markers == theirs.markers);
	expect(responder.send_markers == ours.markers && initiator.receive_markers == ours.markers);
	/* RFC 6581 10 and 9.2 */
	expect(reply.revision == ours.revision && reply.enhanced == (ours.revision == 2));
	expect(reply.peer_to_peer == peer_to_peer && (reply.rtr != 0) == peer_to_peer);
	expect_eq(error,
		  peer_to_peer && theirs.rtr && !(ours.rtr & theirs.rtr) ? MPA_ERR_RTR : MPA_OK);
	if (error)
		return;
	expect_eq(__builtin_popcount(initiator.rtr & ours.rtr & responder.rtr), peer_to_peer);
	expect(initiator.rtr != MPA_RTR_READ || responder.ird > 0);
	/* RFC 6581 9.1 */
	expect(initiator.ord <= ours.ord && responder.ord <= theirs.ord);
	expect(!reply.enhanced ||
	       (initiator.ord <= responder.ird && responder.ord <= initiator.ird));
}

TEST_ROWS(every_pair_of_offers_agrees_as_the_rfcs_say, 2)
{
	for (unsigned int ours = 0; ours < OFFERS; ours++)
		for (unsigned int theirs = 0; theirs < OFFERS; theirs++)
			negotiate(offer(ours, 1 + row), offer(theirs, 2));
}

/* RFC 6581 9.1 */
TEST(initiator_raises_its_ird_as_far_as_it_can)
{
	struct mpa_offer ours = { .revision = 2, .ird = 1, .max_ird = 64 };
	struct mpa_startup reply = {
		.kind = MPA_REPLY, .revision = 2, .enhanced = true, .ord = 64
	};
	struct mpa_mode mode;

	expect_eq(mpa_take_reply(&ours, &reply, &mode), MPA_OK);
	expect_eq(mode.ird, 64);
	reply.ord++;
	expect_eq(mpa_take_reply(&ours, &reply, &mode), MPA_ERR_IRD);
}
