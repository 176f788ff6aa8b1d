/* SPDX-License-Identifier: BSD-2-Clause */
/* MPA startup and negotiation. The input is two offers of 8 bytes, and then the peer's bytes. */
#include "fuzz.h"
#include "mpa/negotiate.h"

static struct mpa_offer take_offer(struct input *input)
{
	uint8_t flags = take(input, 1);
	struct mpa_offer offer = {
		.revision = flags & 1 ? 2 : 1,
		.markers = flags & 2,
		.crc = flags & 4,
	};
	uint16_t limit;

	offer.rtr = take(input, 1) & MPA_RTR_ANY;
	if (offer.revision == 1)
		offer.rtr = 0;
	offer.ird = take(input, 2) % MPA_DEPTH_UNSTATED;
	offer.ord = take(input, 2) % MPA_DEPTH_UNSTATED;
	limit = take(input, 2) % MPA_DEPTH_UNSTATED;
	offer.max_ird = max(limit, max(offer.ird, 1));
	return offer;
}

static void require_same(const struct mpa_startup *a, const struct mpa_startup *b)
{
	require(a->kind == b->kind && a->revision == b->revision && a->markers == b->markers &&
		a->crc == b->crc && a->rejected == b->rejected && a->enhanced == b->enhanced &&
		a->peer_to_peer == b->peer_to_peer && a->rtr == b->rtr);
	require(!a->enhanced || (a->ird == b->ird && a->ord == b->ord));
	require(a->private_data_length == b->private_data_length);
	require(!a->private_data_length ||
		memcmp(a->private_data, b->private_data, a->private_data_length) == 0);
}

/* The frame as the other end reads it, less its private data. */
static struct mpa_startup over_the_wire(const struct mpa_startup *frame)
{
	uint8_t wire[MPA_MAX_STARTUP_FRAME];
	size_t length = mpa_startup_encode(frame, wire), size;
	struct mpa_startup read;

	require(!mpa_startup_parse(frame->kind, wire, length, &read, &size) && size == length);
	require_same(frame, &read);
	read.private_data = NULL;
	read.private_data_length = 0;
	return read;
}

/* Whatever the peer says, this end keeps within what it offered. */
static void check_mode(const struct mpa_offer *offer, const struct mpa_startup *peer,
		       const struct mpa_mode *mode)
{
	require(mode->crc == (offer->crc || peer->crc));
	require(mode->send_markers == peer->markers && mode->receive_markers == offer->markers);
	require(mode->ird >= offer->ird && mode->ird <= offer->max_ird);
	require(mode->ord <= offer->ord && mode->ord <= peer->ird);
}

static struct mpa_startup respond(const struct mpa_offer *offer, const struct mpa_startup *request,
				  struct mpa_mode *mode)
{
	struct mpa_startup reply = mpa_make_reply(offer, request, mode);

	check_mode(offer, request, mode);
	require(!mode->initiator && !mode->rtr == !request->peer_to_peer);
	require(mode->ird || !(mode->rtr & MPA_RTR_READ));
	require(reply.revision == request->revision && reply.enhanced == request->enhanced);
	return over_the_wire(&reply);
}

static bool conclude(const struct mpa_offer *offer, const struct mpa_startup *reply,
		     struct mpa_mode *mode)
{
	enum mpa_error error = mpa_take_reply(offer, reply, mode);

	check_mode(offer, reply, mode);
	require(mode->initiator);
	if (error) {
		require(reply->enhanced && (error == MPA_ERR_IRD || error == MPA_ERR_RTR));
		return false;
	}
	require(reply->ord == MPA_DEPTH_UNSTATED || mode->ird >= reply->ord);
	require(!(mode->rtr & ~(offer->rtr & reply->rtr)) && !(mode->rtr & (mode->rtr - 1)));
	require(mode->rtr || !reply->peer_to_peer);
	return true;
}

/* Two ends of ours fail only for want of a common RTR, and otherwise agree. */
static void negotiate(const struct mpa_offer *first, const struct mpa_offer *second)
{
	struct mpa_startup request = mpa_make_request(first), reply;
	struct mpa_mode initiator, responder;

	request = over_the_wire(&request);
	reply = respond(second, &request, &responder);
	if (!conclude(first, &reply, &initiator)) {
		require(first->rtr && second->rtr && !(first->rtr & second->rtr));
		return;
	}
	require(initiator.crc == responder.crc && !(initiator.rtr & ~responder.rtr));
	require(first->revision == 1 ||
		(initiator.ord <= responder.ird && responder.ord <= initiator.ird));
}

/* The verdict on a frame does not depend on where TCP cuts it. */
static void check_cut(enum mpa_frame_kind kind, struct input bytes, size_t cut, bool refused,
		      size_t whole)
{
	uint8_t *part = exact_copy(bytes.data, cut);
	struct mpa_startup frame;
	size_t size;

	if (mpa_startup_parse(kind, part, cut, &frame, &size))
		require(refused);
	else
		require(size == (cut >= whole ? whole : 0));
	free(part);
}

static void hear(enum mpa_frame_kind kind, const struct mpa_offer *offer, struct input bytes)
{
	struct mpa_startup frame;
	struct mpa_mode mode;
	size_t size;
	bool refused = mpa_startup_parse(kind, bytes.data, bytes.left, &frame, &size);

	for (size_t cut = 0; cut < bytes.left; cut++)
		if (cut <= MPA_STARTUP_HEADER_SIZE + MPA_ENHANCED_SIZE || cut + 1 == size ||
		    cut == size)
			check_cut(kind, bytes, cut, refused, size);
	/* The buffer for a frame is this large, so the parser must have decided by then. */
	require(refused || size || bytes.left < MPA_MAX_STARTUP_FRAME);
	if (refused || !size)
		return;
	require(size <= bytes.left && size <= MPA_MAX_STARTUP_FRAME);
	require(frame.private_data + frame.private_data_length == bytes.data + size);
	over_the_wire(&frame);
	if (kind == MPA_REQUEST)
		respond(offer, &frame, &mode);
	else
		conclude(offer, &frame, &mode);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { data, size };
	struct mpa_offer first = take_offer(&input);
	struct mpa_offer second = take_offer(&input);

	negotiate(&first, &second);
	hear(MPA_REQUEST, &second, input);
	hear(MPA_REPLY, &first, input);
	return 0;
}
