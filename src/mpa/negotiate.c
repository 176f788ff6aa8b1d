/* SPDX-License-Identifier: BSD-2-Clause */
#include "mpa/negotiate.h"

#include "util/macros.h"

static struct mpa_mode common_mode(const struct mpa_offer *offer, const struct mpa_startup *peer)
{
	return (struct mpa_mode){
		.initiator = peer->kind == MPA_REPLY,
		/* RFC 5044 7.1.1: either end's C turns CRCs on, but each M covers one direction. */
		.crc = offer->crc || peer->crc,
		.send_markers = peer->markers,
		.receive_markers = offer->markers,
		.ird = offer->ird,
		/* RFC 6581 9.1. An unstated IRD is the largest value, so it changes nothing. */
		.ord = min(offer->ord, peer->ird),
	};
}

struct mpa_startup mpa_make_request(const struct mpa_offer *offer)
{
	bool enhanced = offer->revision >= 2;

	return (struct mpa_startup){
		.kind = MPA_REQUEST,
		.revision = offer->revision,
		.markers = offer->markers,
		.crc = offer->crc,
		.enhanced = enhanced,
		.peer_to_peer = enhanced && offer->rtr,
		.rtr = enhanced ? offer->rtr : 0,
		.ird = offer->ird,
		.ord = offer->ord,
	};
}

/* RFC 6581 9.2: the Reply offers the RTRs that both ends support or, if none, our own. */
static uint8_t responder_rtr(uint8_t ours, uint8_t theirs)
{
	if (!ours)
		ours = MPA_RTR_ANY;
	return ours & theirs ? ours & theirs : ours;
}

struct mpa_startup mpa_make_reply(const struct mpa_offer *offer, const struct mpa_startup *request,
				  struct mpa_mode *mode)
{
	*mode = common_mode(offer, request);
	if (request->peer_to_peer)
		mode->rtr = responder_rtr(offer->rtr, request->rtr);
	/* RFC 6581 9.1: a Read RTR needs room for one Read, even where the ULP wants none. */
	if (mode->rtr & MPA_RTR_READ && !mode->ird)
		mode->ird = 1;

	return (struct mpa_startup){
		.kind = MPA_REPLY,
		.revision = request->revision,
		.markers = offer->markers,
		.crc = mode->crc,
		.enhanced = request->enhanced,
		.peer_to_peer = request->peer_to_peer,
		.rtr = mode->rtr,
		.ird = request->ord == MPA_DEPTH_UNSTATED ? MPA_DEPTH_UNSTATED : mode->ird,
		.ord = request->ird == MPA_DEPTH_UNSTATED ? MPA_DEPTH_UNSTATED : mode->ord,
	};
}

/* A Write is the cheapest RTR, because it takes no MSN and needs no answer. */
static uint8_t initiator_rtr(uint8_t common)
{
	if (common & MPA_RTR_WRITE)
		return MPA_RTR_WRITE;
	return common & MPA_RTR_SEND ? MPA_RTR_SEND : common;
}

enum mpa_error mpa_take_reply(const struct mpa_offer *offer, const struct mpa_startup *reply,
			      struct mpa_mode *mode)
{
	*mode = common_mode(offer, reply);
	if (!reply->enhanced)
		return MPA_OK;

	/* RFC 6581 9.1: our IRD must cover the responder's ORD. */
	if (reply->ord != MPA_DEPTH_UNSTATED && reply->ord > mode->ird) {
		if (reply->ord > offer->max_ird)
			return MPA_ERR_IRD;
		mode->ird = reply->ord;
	}

	/* RFC 6581 9.2: the two ends need the same model and, for peer-to-peer, a common RTR. */
	mode->rtr = initiator_rtr(offer->rtr & reply->rtr);
	return (offer->rtr || reply->peer_to_peer) && !mode->rtr ? MPA_ERR_RTR : MPA_OK;
}
