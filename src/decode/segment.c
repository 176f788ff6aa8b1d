/* SPDX-License-Identifier: BSD-2-Clause */
/* The DDP header and the RDMAP control field of one segment (RFC 5041 4, RFC 5040 4.1). */
#include "decode/state.h"

#define DDP_RESERVED 0x3c
#define RDMAP_RESERVED 0x30

static void add_properties(const struct segment *segment)
{
	const struct ddp_header *header = &segment->header;
	struct record *record = segment->record;

	record_number(record, "opcode", rdmap_opcode(header));
	record_bool(record, "tagged", header->tagged);
	record_bool(record, "last", header->last);
	if (header->tagged) {
		record_number(record, "stag", header->stag);
		record_wide(record, "to", header->to);
	} else {
		record_number(record, "qn", header->qn);
		record_number(record, "msn", header->msn);
		record_number(record, "mo", header->mo);
	}
	record_number(record, "payload_length", segment->length);
}

static void describe(const struct segment *segment)
{
	const struct ddp_header *header = &segment->header;
	struct record *record = segment->record;
	bool only_header = (segment->info->size && segment->length == segment->info->size) ||
			   rdmap_opcode(header) == RDMAP_TERMINATE;

	if (!only_header)
		record_say(record, "%llu %s", COUNTED(segment->length, "byte"));
	if (header->tagged)
		record_say(record, PLACE_FORMAT, header->stag, header->to);
	else if (header->mo || !header->last)
		record_say(record, "QN %" PRIu32 " MSN %" PRIu32 " MO %" PRIu32, header->qn,
			   header->msn, header->mo);
	else
		record_say(record, "QN %" PRIu32 " MSN %" PRIu32, header->qn, header->msn);
	if (segment->info->invalidates && !header->tagged) {
		record_number(record, "invalidate_stag", header->ulp_word);
		record_say(record, "invalidates " STAG_FORMAT, header->ulp_word);
	}
}

static void check_ddp(const struct segment *segment, uint8_t control)
{
	const struct ddp_header *header = &segment->header;

	if (header->version != DDP_VERSION)
		violation(segment->record, "ddp-version", "RFC 5041 4.1",
			  "the DDP version is %u; it must be 1", header->version);
	if (control & DDP_RESERVED)
		violation(segment->record, "ddp-reserved", "RFC 5041 4.1",
			  "the reserved bits of the DDP control field must be zero");
	if (header->tagged && segment->length && header->to + (segment->length - 1) < header->to)
		violation(segment->record, "to-wrap", "RFC 5041 7.1",
			  "the payload runs past the highest Tagged Offset");
}

/* Returns whether the opcode suits the buffer that the segment goes to. */
static bool check_rdmap(const struct segment *segment)
{
	const struct ddp_header *header = &segment->header;
	const struct rdmap_opcode_info *info = segment->info;
	const char *rfc = info->rfc7306 ? "RFC 7306 4.1" : "RFC 5040 4.1";
	struct record *record = segment->record;

	if (rdmap_version(header) > RDMAP_VERSION)
		violation(record, "rdmap-version", "RFC 5040 4.1",
			  "the RDMAP version is %u; it must be 1 or 0", rdmap_version(header));
	if (header->ulp_control & RDMAP_RESERVED)
		violation(record, "rdmap-reserved", "RFC 5040 4.1",
			  "the reserved bits of the RDMAP control field must be zero");
	if (!header->tagged && header->ulp_word && info->name && !info->invalidates)
		violation(record, "invalidate-stag", rfc,
			  "the Invalidate STag is 0x%08" PRIx32 "; here it must be zero",
			  header->ulp_word);
	if (!info->name)
		violation(record, "opcode", rfc, "opcode %u is reserved", rdmap_opcode(header));
	else if (info->tagged != header->tagged)
		violation(record, "buffer-model", rfc, "%s must be %s", info->name,
			  info->tagged ? "tagged" : "untagged");
	else if (!header->tagged && header->qn != info->qn)
		violation(record, "queue", rfc, "%s belongs on queue %u, not %" PRIu32, info->name,
			  info->qn, header->qn);
	else
		return true;
	return false;
}

static void decode_operation(const struct segment *segment, bool is_rtr)
{
	enum rdmap_opcode opcode = rdmap_opcode(&segment->header);
	char text[PREVIEW_MAX];

	if (opcode == RDMAP_TERMINATE) {
		terminate_decode(segment);
	} else if (segment->info->qn == RDMAP_QN_REQUEST) {
		request_decode(segment, is_rtr);
	} else if ((opcode == RDMAP_IMMEDIATE || opcode == RDMAP_IMMEDIATE_SE) &&
		   segment_holds(segment, RDMAP_IMMEDIATE_SIZE)) {
		record_bytes(segment->record, "immediate", segment->payload, RDMAP_IMMEDIATE_SIZE);
		record_say(segment->record, "data %s",
			   preview(text, segment->payload, RDMAP_IMMEDIATE_SIZE));
	}
}

static void remember(struct segment *segment, size_t ulpdu_length)
{
	const struct record *record = segment->record;

	segment->past = history_slot(segment->connection->history, record->frame);
	*segment->past = (struct past_fpdu){
		.frame = record->frame,
		.packet = record->stamp.packet,
		.previous = segment->own->latest_fpdu,
		.header = segment->header,
		.ulpdu_length = ulpdu_length,
	};
	segment->own->latest_fpdu = record->frame;
}

/* @known bytes of the ULPDU at @ulpdu were captured, which is less than a header. */
static void decode_headless(struct connection *connection, struct record *record,
			    const uint8_t *ulpdu, size_t ulpdu_length, size_t known)
{
	const char *name = known >= 2 ? rdmap_opcodes[ulpdu[1] & 0x0f].name : NULL;

	record->name = name ? name : "FPDU";
	record_number(record, "opcode", known >= 2 ? ulpdu[1] & 0x0f : -1);
	record_say(record, "a ULPDU of %llu %s", COUNTED(ulpdu_length, "byte"));
	if (known == ulpdu_length)
		violation(record, "segment-too-short", "RFC 5041 4.4",
			  "the segment is shorter than its DDP header");
	else
		message_forget(connection, record->from);
}

void segment_decode(struct connection *connection, struct record *record, size_t ulpdu_length,
		    struct rnic_terminate *terminate)
{
	const uint8_t *ulpdu = record->bytes->plain + MPA_LENGTH_SIZE;
	size_t known = min(ulpdu_length, record->bytes->plain_known - MPA_LENGTH_SIZE);
	struct segment segment = {
		.connection = connection,
		.own = &connection->halves[record->from],
		.peer = &connection->halves[!record->from],
		.record = record,
		.terminate = terminate,
	};
	size_t header_size = ddp_header_parse(ulpdu, known, &segment.header);
	bool is_rtr;

	if (segment.own->terminate)
		violation(record, "after-terminate", "RFC 5040 5.4",
			  "nothing may follow this end's Terminate, #%" PRIu64,
			  segment.own->terminate);
	if (!header_size) {
		decode_headless(connection, record, ulpdu, ulpdu_length, known);
		return;
	}
	segment.info = &rdmap_opcodes[rdmap_opcode(&segment.header)];
	segment.payload = ulpdu + header_size;
	segment.length = ulpdu_length - header_size;
	segment.known = known - header_size;
	record->name = segment.info->name ? segment.info->name : "Reserved opcode";
	remember(&segment, ulpdu_length);
	add_properties(&segment);
	is_rtr = startup_check_rtr(&segment);
	describe(&segment);
	check_ddp(&segment, ulpdu[0]);
	if (check_rdmap(&segment))
		decode_operation(&segment, is_rtr);
	if (segment.header.tagged || segment.header.qn < RDMAP_QUEUES)
		message_add(&segment);
}
