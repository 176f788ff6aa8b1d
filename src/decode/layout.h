/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Works out where an FPDU ends and where its markers are. A receiver may stop at a wrong marker
 * (mpa/deframer.h); a decoder has to find out what the sender did instead, and carry on.
 */
#ifndef DECODE_LAYOUT_H
#define DECODE_LAYOUT_H

#include "decode/record.h"
#include "mpa/mpa.h"

/* The length field and the two control bytes, with a marker before them. */
#define LAYOUT_PREFIX 8

/* A sender that misplaces its markers has them looked for, in the byte order that it uses. */
enum stray {
	STRAY_NONE = 0,
	STRAY_BIG_ENDIAN = 1,
	STRAY_LITTLE_ENDIAN = 2,
	STRAY_EITHER = 3,
};

struct layout {
	/* What the caller sets, and layout_fpdu() updates for the next FPDU: */
	bool markers;
	enum stray stray;
	int64_t due; /* where the next marker belongs, from the start of the FPDU */

	size_t size;	  /* if that is more than there is so far, only a lower bound */
	size_t length_at; /* of the ULPDU_Length field: 0, or just after a marker */
	bool marker_absent;
	size_t marker_count;
	uint32_t marker_at[FPDU_MARKERS_MAX];
};

/* Whether the four bytes at @start could be the length and control fields of a sound FPDU. */
bool plausible_fpdu(const uint8_t *start);

/* Of the @have bytes at @wire, the first @known were captured: LAYOUT_PREFIX at least. */
void layout_fpdu(struct layout *layout, const uint8_t *wire, size_t have, size_t known);

/* RFC 5044 4.3: the FPDUPTR of a marker at @at in its FPDU. */
static inline uint16_t marker_pointer(size_t at, size_t length_at)
{
	return at ? (uint16_t)(at - length_at) : 0;
}

static inline bool is_swapped_marker(const uint8_t *marker, uint16_t pointer)
{
	return !marker[0] && !marker[1] && (marker[3] << 8 | marker[2]) == pointer;
}

static inline size_t unmarked_size(size_t ulpdu_length)
{
	return MPA_LENGTH_SIZE + ulpdu_length + mpa_pad_size(ulpdu_length) + MPA_CRC_SIZE;
}

#endif
