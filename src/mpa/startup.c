/* SPDX-License-Identifier: BSD-2-Clause */
#include "mpa/startup.h"

#include <string.h>

#include "util/bytes.h"
#include "util/macros.h"

#define KEY_SIZE 16
#define FLAGS_AT 16
#define REVISION_AT 17
#define PD_LENGTH_AT 18

#define FLAG_M 0x80
#define FLAG_C 0x40
#define FLAG_R 0x20
#define FLAG_S 0x10

#define CONTROL_A 0x80000000U
#define CONTROL_B 0x40000000U
#define CONTROL_C 0x00008000U
#define CONTROL_D 0x00004000U
#define DEPTH_MASK 0x3fff

static const char *const keys[] = {
	[MPA_REQUEST] = "MPA ID Req Frame",
	[MPA_REPLY] = "MPA ID Rep Frame",
};

static uint32_t encode_enhanced(const struct mpa_startup *frame)
{
	return (frame->peer_to_peer ? CONTROL_A : 0) | (frame->rtr & MPA_RTR_SEND ? CONTROL_B : 0) |
	       (frame->rtr & MPA_RTR_WRITE ? CONTROL_C : 0) |
	       (frame->rtr & MPA_RTR_READ ? CONTROL_D : 0) | (uint32_t)frame->ird << 16 |
	       frame->ord;
}

size_t mpa_startup_encode(const struct mpa_startup *frame, uint8_t *out)
{
	size_t size = MPA_STARTUP_HEADER_SIZE;

	memcpy(out, keys[frame->kind], KEY_SIZE);
	out[FLAGS_AT] = (frame->markers ? FLAG_M : 0) | (frame->crc ? FLAG_C : 0) |
			(frame->rejected ? FLAG_R : 0) | (frame->enhanced ? FLAG_S : 0);
	out[REVISION_AT] = frame->revision;
	if (frame->enhanced) {
		store_be32(out + size, encode_enhanced(frame));
		size += MPA_ENHANCED_SIZE;
	}
	if (frame->private_data_length)
		memcpy(out + size, frame->private_data, frame->private_data_length);
	size += frame->private_data_length;
	store_be16(out + PD_LENGTH_AT, (uint16_t)(size - MPA_STARTUP_HEADER_SIZE));
	return size;
}

static const char *check_key(enum mpa_frame_kind kind, const uint8_t *data, size_t length)
{
	size_t present = min(length, KEY_SIZE);

	if (memcmp(data, keys[kind], present) == 0)
		return NULL;
	/* RFC 5044 7.1.2 rule 8 */
	if (memcmp(data, keys[!kind], present) == 0)
		return kind == MPA_REPLY ? "the peer sent an MPA Request too, so both ends initiate"
					 : "the peer sent an MPA Reply before any Request";
	return "the peer does not speak MPA: its first bytes are not the MPA key";
}

static void parse_enhanced(struct mpa_startup *frame)
{
	uint32_t word = load_be32(frame->private_data);

	frame->peer_to_peer = word & CONTROL_A;
	/* RFC 6581 9.2: without A, the flags B, C and D are ignored. */
	if (frame->peer_to_peer)
		frame->rtr = (word & CONTROL_B ? MPA_RTR_SEND : 0) |
			     (word & CONTROL_C ? MPA_RTR_WRITE : 0) |
			     (word & CONTROL_D ? MPA_RTR_READ : 0);
	frame->ird = word >> 16 & DEPTH_MASK;
	frame->ord = word & DEPTH_MASK;
	frame->private_data += MPA_ENHANCED_SIZE;
	frame->private_data_length -= MPA_ENHANCED_SIZE;
}

const char *mpa_startup_parse(enum mpa_frame_kind kind, const uint8_t *data, size_t length,
			      struct mpa_startup *frame, size_t *size)
{
	const char *problem = check_key(kind, data, length);

	*size = 0;
	if (problem || length < MPA_STARTUP_HEADER_SIZE)
		return problem;

	*frame = (struct mpa_startup){
		.kind = kind,
		.revision = data[REVISION_AT],
		.markers = data[FLAGS_AT] & FLAG_M,
		.crc = data[FLAGS_AT] & FLAG_C,
		/* RFC 5044 7.1.1: R is not checked in a Request, nor S in revision 1. */
		.rejected = kind == MPA_REPLY && data[FLAGS_AT] & FLAG_R,
		.enhanced = data[REVISION_AT] >= 2 && data[FLAGS_AT] & FLAG_S,
		.ird = MPA_DEPTH_UNSTATED,
		.ord = MPA_DEPTH_UNSTATED,
		.private_data = data + MPA_STARTUP_HEADER_SIZE,
		.private_data_length = load_be16(data + PD_LENGTH_AT),
	};
	if (frame->revision != 1 && frame->revision != 2)
		return "the peer's MPA revision is neither 1 nor 2";
	if (frame->private_data_length > MPA_MAX_PRIVATE_DATA)
		return "the peer's PD_Length is above 512";
	if (frame->enhanced && frame->private_data_length < MPA_ENHANCED_SIZE)
		return "the peer set the S bit, but its PD_Length leaves no room for IRD and ORD";
	if (length < MPA_STARTUP_HEADER_SIZE + frame->private_data_length)
		return NULL;

	*size = MPA_STARTUP_HEADER_SIZE + frame->private_data_length;
	if (frame->enhanced)
		parse_enhanced(frame);
	return NULL;
}
