/* SPDX-License-Identifier: BSD-2-Clause */
#include "objects.h"

#include <string.h>

#define FRAME_FIELD(name, member, limit, first_bit) \
	FIELD_OF(struct frame, name, member, limit, first_bit)
#define FIELD(name, member, limit) FIELD_OF(struct segment, name, member, limit, 0)

const struct param frame_fields[] = {
	FRAME_FIELD("markers", flags, 1, 7),
	FRAME_FIELD("crc", flags, 1, 6),
	FRAME_FIELD("rejected", flags, 1, 5),
	FRAME_FIELD("enhanced", flags, 1, 4),
	FRAME_FIELD("reserved", flags, 15, 0),
	FRAME_FIELD("revision", revision, UINT8_MAX, 0),
	FRAME_FIELD("peer-to-peer", peer_to_peer, 1, 0),
	FRAME_FIELD("rtr-send", rtr, 1, 0),
	FRAME_FIELD("rtr-write", rtr, 1, 1),
	FRAME_FIELD("rtr-read", rtr, 1, 2),
	FRAME_FIELD("ird", ird, DEPTH_UNMANAGED, 0),
	FRAME_FIELD("ord", ord, DEPTH_UNMANAGED, 0),
	{ 0 },
};

const struct param segment_fields[] = {
	FIELD("tagged", tagged, 1),
	FIELD("last", last, 1),
	FIELD("ddp-reserved", ddp_reserved, 15),
	FIELD("ddp-version", ddp_version, 3),
	FIELD("rdmap-version", rdmap_version, 3),
	FIELD("rdmap-reserved", rdmap_reserved, 3),
	FIELD("opcode", opcode, 15),
	FIELD("stag", stag, UINT32_MAX),
	FIELD("to", to, UINT64_MAX),
	FIELD("qn", qn, UINT32_MAX),
	FIELD("msn", msn, UINT32_MAX),
	FIELD("mo", mo, UINT32_MAX),
	{ 0 },
};

const struct param read_fields[] = {
	FIELD("sink-stag", read.sink_stag, UINT32_MAX), FIELD("sink-to", read.sink_to, UINT64_MAX),
	FIELD("size", read.size, UINT32_MAX),		FIELD("source-stag", read.stag, UINT32_MAX),
	FIELD("source-to", read.to, UINT64_MAX),	{ 0 },
};

const struct param atomic_fields[] = {
	FIELD("code", atomic.code, UINT32_MAX),
	FIELD("id", atomic.id, UINT32_MAX),
	FIELD("remote-stag", atomic.stag, UINT32_MAX),
	FIELD("remote-to", atomic.to, UINT64_MAX),
	FIELD("mask", atomic.mask, UINT64_MAX),
	FIELD("compare", atomic.compare, UINT64_MAX),
	FIELD("compare-mask", atomic.compare_mask, UINT64_MAX),
	{ 0 },
};

const struct param fetch_add_fields[] = { FIELD("add", atomic.data, UINT64_MAX), { 0 } };
const struct param compare_swap_fields[] = { FIELD("swap", atomic.data, UINT64_MAX), { 0 } };
const struct param atomic_response_fields[] = {
	FIELD("id", atomic.id, UINT32_MAX),
	FIELD("original", atomic.data, UINT64_MAX),
	{ 0 },
};

#define GETTER(function, owner, ...)                     \
	static struct value function(const void *object) \
	{                                                \
		const owner *o = object;                 \
                                                         \
		return (struct value){ __VA_ARGS__ };    \
	}

GETTER(frame_data, struct frame, .bytes = o->data, .len = o->len)
GETTER(message_data, struct segment, .bytes = o->data, .len = o->len)
GETTER(work_data, struct posted, .bytes = o->data.bytes, .len = o->data.len)
GETTER(has_crc, struct peer, .number = o->conn->crc)
GETTER(sends_markers, struct peer, .number = o->conn->markers_in)
GETTER(wants_markers, struct peer, .number = o->conn->markers_out)
GETTER(mss, struct peer, .number = link_mss(o->conn->link))

static struct value max_ird(const void *none)
{
	return (struct value){ .number = agent()->max_ird };
}

static struct value max_ord(const void *none)
{
	return (struct value){ .number = agent()->max_ord };
}

static struct value queue_depth(const void *none)
{
	return (struct value){ .number = agent()->depth };
}

static struct value has_atomics(const void *none)
{
	return (struct value){ .number = agent()->atomics };
}

static const struct param *const properties[TYPES][PROPERTY_LISTS] = {
	[DEVICE] = { PARAMS({ "ird", NUMBER, .get = max_ird }, { "ord", NUMBER, .get = max_ord },
			    { "depth", NUMBER, .get = queue_depth },
			    { "atomics", NUMBER, .get = has_atomics }) },
	[CONNECTION] = { PARAMS({ "crc", NUMBER, .get = has_crc },
				{ "sends-markers", NUMBER, .get = sends_markers },
				{ "wants-markers", NUMBER, .get = wants_markers },
				{ "mss", NUMBER, .get = mss }) },
	[REGION] = { PARAMS(FIELD_OF(struct area, "stag", region.stag, UINT32_MAX, 0),
			    FIELD_OF(struct area, "to", region.to, UINT64_MAX, 0),
			    FIELD_OF(struct area, "len", region.len, SIZE_MAX, 0)) },
	[WORK] = { PARAMS({ "data", BYTES, .get = work_data },
			  FIELD_OF(struct posted, "len", data.len, SIZE_MAX, 0)) },
	[FRAME] = { frame_fields, PARAMS({ "data", BYTES, .get = frame_data },
					 FRAME_FIELD("len", len, SIZE_MAX, 0)) },
	[MESSAGE] = { segment_fields, read_fields, atomic_fields, fetch_add_fields,
		      compare_swap_fields,
		      PARAMS(FIELD("original", atomic.data, UINT64_MAX),
			     { "data", BYTES, .get = message_data }, FIELD("len", len, SIZE_MAX),
			     FIELD_OF(struct exchanged, "segments", segments, SIZE_MAX, 0)) },
};

const struct param *const *properties_of(enum type type)
{
	return properties[type];
}

union word {
	uint8_t u8;
	uint32_t u32;
	uint64_t u64;
};

static uint64_t load_member(const void *object, const struct param *field)
{
	union word word = { .u64 = 0 };

	memcpy(&word, (const uint8_t *)object + field->offset, field->size);
	return field->size == 1 ? word.u8 : field->size == 4 ? word.u32 : word.u64;
}

struct value property_of(const void *object, const struct param *property)
{
	if (property->get)
		return property->get(object);
	return (struct value){ .number = load_member(object, property) >> property->shift &
					 property->most };
}

void set_field(void *object, const struct param *field, uint64_t value)
{
	union word word;

	value = (load_member(object, field) & ~(field->most << field->shift)) |
		value << field->shift;
	if (field->size == 1)
		word.u8 = (uint8_t)value;
	else if (field->size == 4)
		word.u32 = (uint32_t)value;
	else
		word.u64 = value;
	memcpy((uint8_t *)object + field->offset, &word, field->size);
}
