/* SPDX-License-Identifier: BSD-2-Clause */
/* Every field of MPA, DDP, RDMAP and the port mapper: how to read it, and what it means. */
#ifndef DECODE_GLOSSARY_H
#define DECODE_GLOSSARY_H

#include <stdint.h>

/* The fields of a header stand together, in the order of the wire. */
enum field_id {
	FIELD_KEY,
	FIELD_M,
	FIELD_C,
	FIELD_R,
	FIELD_S,
	FIELD_STARTUP_RESERVED,
	FIELD_REVISION,
	FIELD_PD_LENGTH,
	FIELD_A,
	FIELD_B,
	FIELD_IRD,
	FIELD_RTR_C,
	FIELD_D,
	FIELD_ORD,
	FIELD_PRIVATE_DATA,
	FIELD_ULPDU_LENGTH,
	FIELD_MARKER,
	FIELD_PAD,
	FIELD_CRC,
	FIELD_T,
	FIELD_L,
	FIELD_DDP_RESERVED,
	FIELD_DV,
	FIELD_RV,
	FIELD_RDMAP_RESERVED,
	FIELD_OPCODE,
	FIELD_STAG,
	FIELD_TO,
	FIELD_INVALIDATE_STAG,
	FIELD_QN,
	FIELD_MSN,
	FIELD_MO,
	FIELD_PAYLOAD,
	FIELD_SINK_STAG,
	FIELD_SINK_TO,
	FIELD_READ_SIZE,
	FIELD_SOURCE_STAG,
	FIELD_SOURCE_TO,
	FIELD_IMMEDIATE,
	FIELD_ATOMIC_OPCODE,
	FIELD_REQUEST_ID,
	FIELD_REMOTE_STAG,
	FIELD_REMOTE_TO,
	FIELD_ATOMIC_DATA,
	FIELD_ATOMIC_MASK,
	FIELD_COMPARE_DATA,
	FIELD_COMPARE_MASK,
	FIELD_ORIGINAL_ID,
	FIELD_ORIGINAL_VALUE,
	FIELD_LAYER,
	FIELD_ETYPE,
	FIELD_ERROR_CODE,
	FIELD_HEADER_BITS,
	FIELD_SEGMENT_LENGTH,
	FIELD_REST,
	FIELD_MAP_VERSION,
	FIELD_MAP_TYPE,
	FIELD_MAP_IP_VERSION,
	FIELD_MAP_TIME,
	FIELD_MAP_REAL_PORT,
	FIELD_MAP_LISTENER_PORT,
	FIELD_MAP_DIALLER_PORT,
	FIELD_MAP_HANDLE,
	FIELD_MAP_DIALLER,
	FIELD_MAP_LISTENER,
	FIELD_MAP_REAL_DIALLER,
	FIELD_MAP_REST,
	FIELD_TYPES,
};

enum field_format {
	AS_DECIMAL,
	AS_HEX,
	AS_CHOICE,
	AS_BYTES,
	AS_OPCODE,
	AS_CRC,
	AS_ADDRESS,   /* of the IP version that the datagram names */
	AS_TERMINATE, /* as the Terminate's parser read it, since the layout varies */
};

struct field_type {
	const char *layer, *name, *rfc;
	uint8_t size;  /* in bytes; 0 if it varies */
	uint16_t mask; /* its bits, if it has only some of those bytes */
	enum field_format format;
	const char *meaning;
	const char *choices[4]; /* by value */
};

extern const struct field_type glossary[FIELD_TYPES];

#endif
