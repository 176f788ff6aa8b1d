/* SPDX-License-Identifier: BSD-2-Clause */
#include "decode/fields.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <string.h>

#include "mpa/startup.h"
#include "rdmap/terminate.h"
#include "util/bytes.h"

/* A walk along a frame without its markers. */
struct walk {
	const struct record *record;
	struct fields *fields;
	const uint8_t *plain;
	size_t at, end;
	size_t markers_listed;
	bool quoted;
};

static uint64_t load_field(const struct field_type *type, const uint8_t *bytes)
{
	uint64_t value = 0;

	for (size_t i = 0; i < type->size; i++)
		value = value << 8 | bytes[i];
	return type->mask ? (value & type->mask) / (type->mask & -type->mask) : value;
}

static void add_named(struct text *text, uint64_t value, const char *name)
{
	text_add(text, "%" PRIu64 " (%s)", value, name ? name : "undefined");
}

static void add_terminate(struct text *text, enum field_id id, const struct rnic_terminate *error)
{
	uint16_t cause = rdmap_cause(error);

	if (id == FIELD_LAYER)
		add_named(text, error->layer, rdmap_layer_name(cause));
	else if (id == FIELD_ETYPE)
		add_named(text, error->etype, rdmap_etype_name(cause));
	else if (id == FIELD_ERROR_CODE)
		add_named(text, error->code, rdmap_code_name(cause));
	else
		text_add(text, "%d, %d, %d", !!(error->bits & RNIC_TERMINATE_M),
			 !!(error->bits & RNIC_TERMINATE_D), !!(error->bits & RNIC_TERMINATE_R));
}

static void format_value(const struct walk *walk, struct field *field, const uint8_t *bytes,
			 size_t length)
{
	const struct field_type *type = &glossary[field->id];
	struct text text = { field->value, sizeof(field->value), 0 };
	uint64_t value = load_field(type, bytes);

	switch (type->format) {
	case AS_DECIMAL:
		text_add(&text, "%" PRIu64, value);
		break;
	case AS_HEX:
		text_add(&text, "0x%0*" PRIx64, 2 * type->size, value);
		break;
	case AS_CHOICE:
		add_named(&text, value,
			  value < ARRAY_SIZE(type->choices) ? type->choices[value] : NULL);
		break;
	case AS_BYTES:
		preview(field->value, bytes, length);
		break;
	case AS_OPCODE:
		add_named(&text, value, rdmap_opcodes[value].name);
		break;
	case AS_CRC:
		text_add(&text, "0x%08" PRIx32, load_le32(bytes));
		break;
	case AS_ADDRESS:
		inet_ntop(load_field(&glossary[FIELD_MAP_IP_VERSION], walk->plain) == 4 ? AF_INET
											: AF_INET6,
			  bytes, field->value, sizeof(field->value));
		break;
	case AS_TERMINATE:
		add_terminate(&text, field->id, walk->record->terminate);
		break;
	}
}

static size_t wire_offset(const struct frame_bytes *bytes, size_t offset)
{
	for (size_t i = 0; i < bytes->marker_count && bytes->markers[i] <= offset; i++)
		offset += MPA_MARKER_SIZE;
	return offset;
}

static void add_field(struct walk *walk, struct field field, const uint8_t *bytes, size_t length)
{
	format_value(walk, &field, bytes, length);
	if (walk->fields->count < FIELDS_MAX)
		walk->fields->list[walk->fields->count++] = field;
}

static void add_markers_before(struct walk *walk, size_t end)
{
	const struct frame_bytes *bytes = walk->record->bytes;

	for (; walk->markers_listed < bytes->marker_count; walk->markers_listed++) {
		size_t at = bytes->markers[walk->markers_listed];

		if (at + MPA_MARKER_SIZE > end)
			return;
		add_field(walk, (struct field){ FIELD_MARKER, false, at, MPA_MARKER_SIZE, "" },
			  bytes->wire + at, MPA_MARKER_SIZE);
	}
}

/* Lists the next @length bytes as a field, without stepping over them. */
static void show(struct walk *walk, enum field_id id, size_t length)
{
	size_t offset = wire_offset(walk->record->bytes, walk->at);
	size_t end = wire_offset(walk->record->bytes, walk->at + length - 1) + 1;

	add_markers_before(walk, offset);
	add_field(walk, (struct field){ id, walk->quoted, offset, end - offset, "" },
		  walk->plain + walk->at, length);
}

/* Lists a run of the glossary's fields. Returns false if the bytes run out. */
static bool take(struct walk *walk, enum field_id first, enum field_id last)
{
	for (enum field_id id = first; id <= last; id++) {
		const struct field_type *type = &glossary[id];

		if (walk->at + type->size > walk->end)
			return false;
		show(walk, id, type->size);
		/* The field with the lowest bit is the last of those that share these bytes. */
		if (id != FIELD_LAYER && (!type->mask || type->mask & 1))
			walk->at += type->size;
	}
	return true;
}

static void take_rest(struct walk *walk, enum field_id id)
{
	if (walk->at < walk->end)
		show(walk, id, walk->end - walk->at);
	walk->at = max(walk->at, walk->end);
}

static void take_startup(struct walk *walk)
{
	bool whole = take(walk, FIELD_KEY, FIELD_PD_LENGTH);

	if (whole && walk->plain[16] & glossary[FIELD_S].mask && walk->plain[17] >= 2)
		take(walk, FIELD_A, FIELD_ORD);
	take_rest(walk, whole ? FIELD_PRIVATE_DATA : FIELD_REST);
}

static void take_datagram(struct walk *walk)
{
	take(walk, FIELD_MAP_VERSION, FIELD_MAP_REAL_DIALLER);
	take_rest(walk, FIELD_MAP_REST);
}

static bool take_ddp_header(struct walk *walk)
{
	const uint8_t *control = walk->plain + walk->at;

	if (!take(walk, FIELD_T, FIELD_OPCODE))
		return false;
	return *control & glossary[FIELD_T].mask ? take(walk, FIELD_STAG, FIELD_TO)
						 : take(walk, FIELD_INVALIDATE_STAG, FIELD_MO);
}

static void take_terminate(struct walk *walk, uint8_t bits)
{
	take(walk, FIELD_LAYER, FIELD_HEADER_BITS);
	if (bits & (RNIC_TERMINATE_M | RNIC_TERMINATE_D))
		take(walk, FIELD_SEGMENT_LENGTH, FIELD_SEGMENT_LENGTH);
	walk->quoted = true;
	if (bits & RNIC_TERMINATE_D)
		take_ddp_header(walk);
	if (bits & RNIC_TERMINATE_R) {
		/* Without D, zeros may stand in for the fields that come before. */
		if (!(bits & RNIC_TERMINATE_D) &&
		    walk->record->terminate->raw_len >= RDMAP_MAX_TERMINATE)
			walk->at = MPA_LENGTH_SIZE + DDP_UNTAGGED_HEADER_SIZE +
				   RDMAP_MAX_TERMINATE - RDMAP_READ_REQUEST_SIZE;
		take(walk, FIELD_SINK_STAG, FIELD_SOURCE_TO);
	}
	walk->quoted = false;
}

/* Returns whether the message has a header of its own in place of a payload. */
static bool take_rdmap_header(struct walk *walk, enum rdmap_opcode opcode)
{
	if (walk->record->terminate)
		take_terminate(walk, walk->record->terminate->bits);
	else if (opcode == RDMAP_READ_REQUEST)
		take(walk, FIELD_SINK_STAG, FIELD_SOURCE_TO);
	else if (opcode == RDMAP_ATOMIC_REQUEST)
		take(walk, FIELD_ATOMIC_OPCODE, FIELD_COMPARE_MASK);
	else if (opcode == RDMAP_ATOMIC_RESPONSE)
		take(walk, FIELD_ORIGINAL_ID, FIELD_ORIGINAL_VALUE);
	else if (opcode == RDMAP_IMMEDIATE || opcode == RDMAP_IMMEDIATE_SE)
		take(walk, FIELD_IMMEDIATE, FIELD_IMMEDIATE);
	else
		return false;
	return true;
}

static void take_segment(struct walk *walk)
{
	struct ddp_header header;
	bool whole = ddp_header_parse(walk->plain + walk->at, walk->end - walk->at, &header);

	take_ddp_header(walk);
	if (!whole ||
	    (!header.tagged && !header.mo && take_rdmap_header(walk, rdmap_opcode(&header))))
		take_rest(walk, FIELD_REST);
	else
		take_rest(walk, FIELD_PAYLOAD);
}

static void take_fpdu(struct walk *walk)
{
	const struct frame_bytes *bytes = walk->record->bytes;

	take(walk, FIELD_ULPDU_LENGTH, FIELD_ULPDU_LENGTH);
	walk->end = min(walk->at + load_be16(walk->plain), bytes->plain_known);
	take_segment(walk);
	walk->end = min(bytes->plain_length - MPA_CRC_SIZE, bytes->plain_known);
	take_rest(walk, FIELD_PAD);
	walk->end = bytes->plain_known;
	take(walk, FIELD_CRC, FIELD_CRC);
	add_markers_before(walk, bytes->wire_known);
}

void fields_list(const struct record *record, struct fields *fields)
{
	struct walk walk = {
		.record = record,
		.fields = fields,
		.plain = record->bytes->plain,
		.end = record->bytes->plain_known,
	};

	fields->count = 0;
	if (record->type == RECORD_FPDU)
		take_fpdu(&walk);
	else if (record->type == RECORD_PORT_MAPPER)
		take_datagram(&walk);
	else
		take_startup(&walk);
}
