/* SPDX-License-Identifier: BSD-2-Clause */
/* Explains a Terminate in words. */
#include <inttypes.h>

#include "rdmap/terminate.h"

struct name {
	uint16_t cause;
	const char *name;
};

static const struct name layers[] = {
	{ 0x0000, "RDMAP" },
	{ 0x1000, "DDP" },
	{ 0x2000, "LLP" },
};

static const struct name etypes[] = {
	{ 0x0000, "local catastrophic error" },
	{ 0x0100, "remote protection error" },
	{ 0x0200, "remote operation error" },
	{ 0x1000, "local catastrophic error" },
	{ 0x1100, "tagged buffer error" },
	{ 0x1200, "untagged buffer error" },
	{ 0x2000, "MPA error" },
};

static const struct name codes[] = {
	/* RFC 5040 figure 9 */
	{ 0x0000, "a failure at the Terminate's sender" },
	{ 0x0100, "invalid STag" },
	{ 0x0101, "base or bounds violation" },
	{ 0x0102, "access rights violation" },
	{ 0x0103, "STag not associated with this stream" },
	{ 0x0104, "TO wrap" },
	{ 0x0109, "STag cannot be invalidated" },
	{ 0x01ff, "unspecified error" },
	{ 0x0205, "invalid RDMAP version" },
	{ 0x0206, "unexpected opcode" },
	{ 0x0207, "catastrophic error, localized to this stream" },
	{ 0x0208, "catastrophic error, global" },
	{ 0x0209, "STag cannot be invalidated" },
	{ 0x02ff, "unspecified error" },
	/* RFC 5041 7.2 */
	{ 0x1000, "a failure at the Terminate's sender" },
	{ 0x1100, "invalid STag" },
	{ 0x1101, "base or bounds violation" },
	{ 0x1102, "STag not associated with this stream" },
	{ 0x1103, "TO wrap" },
	{ 0x1104, "invalid DDP version" },
	{ 0x1201, "invalid QN" },
	{ 0x1202, "no buffer available" },
	{ 0x1203, "MSN out of range" },
	{ 0x1204, "invalid MO" },
	{ 0x1205, "message too long for the buffer" },
	{ 0x1206, "invalid DDP version" },
	/* RFC 5044 8, RFC 6581 8 */
	{ 0x2001, "TCP connection closed or lost" },
	{ 0x2002, "CRC mismatch" },
	{ 0x2003, "marker and ULPDU length disagree" },
	{ 0x2004, "invalid MPA Request or Reply" },
	{ 0x2005, "local catastrophic error during startup" },
	{ 0x2006, "insufficient IRD resources" },
	{ 0x2007, "no matching RTR option" },
};

static const char *find_name(const struct name *names, size_t count, uint16_t cause)
{
	for (size_t i = 0; i < count; i++)
		if (names[i].cause == cause)
			return names[i].name;
	return NULL;
}

const char *rdmap_layer_name(uint16_t cause)
{
	return find_name(layers, ARRAY_SIZE(layers), cause & 0xf000);
}

const char *rdmap_etype_name(uint16_t cause)
{
	return find_name(etypes, ARRAY_SIZE(etypes), cause & 0xff00);
}

const char *rdmap_code_name(uint16_t cause)
{
	/* RFC 5040 figure 9: a local catastrophic error may have any code. */
	return find_name(codes, ARRAY_SIZE(codes), cause < 0x0100 ? 0 : cause);
}

static void explain_cause(const struct rnic_terminate *terminate, struct text *text)
{
	uint16_t cause = rdmap_cause(terminate);
	const char *layer = rdmap_layer_name(cause);
	const char *etype = rdmap_etype_name(cause);
	const char *code = rdmap_code_name(cause);

	text_add(text, "%s %s: %s (%x/%x/%02X, ", layer ? layer : "unknown layer's",
		 etype ? etype : "error of unknown type", code ? code : "unknown code",
		 terminate->layer, terminate->etype, terminate->code);
	text_add(text, "%s%s%s%s)", terminate->bits ? "bits" : "no bits",
		 terminate->bits & RNIC_TERMINATE_M ? " M" : "",
		 terminate->bits & RNIC_TERMINATE_D ? " D" : "",
		 terminate->bits & RNIC_TERMINATE_R ? " R" : "");
}

static void explain_header(const struct rnic_terminated_segment *segment, struct text *text)
{
	const struct rdmap_opcode_info *info = &rdmap_opcodes[segment->opcode];

	if (info->name)
		text_add(text, " of %s", info->name);
	else
		text_add(text, " with reserved opcode %u", segment->opcode);
	if (segment->tagged) {
		text_add(text, " to STag 0x%08" PRIx32 " at TO 0x%" PRIx64, segment->stag,
			 segment->to);
		return;
	}
	text_add(text, " on QN %" PRIu32 " with MSN %" PRIu32 " at MO %" PRIu32, segment->qn,
		 segment->msn, segment->mo);
	if (info->invalidates)
		text_add(text, ", invalidating STag 0x%08" PRIx32, segment->stag);
}

static void explain_read(const struct rnic_terminated_read *read, struct text *text)
{
	text_add(text, ", reading %" PRIu32 " bytes from STag 0x%08" PRIx32 " at TO 0x%" PRIx64,
		 read->size, read->source_stag, read->source_to);
	text_add(text, " into STag 0x%08" PRIx32 " at TO 0x%" PRIx64, read->sink_stag,
		 read->sink_to);
}

void rdmap_terminate_explain(const struct rnic_terminate *terminate, struct text *text)
{
	if (terminate->raw_len < 4) {
		text_add(text, "malformed, with no whole Terminate Control field");
		return;
	}
	explain_cause(terminate, text);
	if (terminate->bits & RNIC_TERMINATE_M)
		text_add(text, ", for a %u-byte segment", terminate->segment_length);
	else if (terminate->bits & RNIC_TERMINATE_D)
		text_add(text, ", for a segment");
	if (terminate->bits & RNIC_TERMINATE_D)
		explain_header(&terminate->segment, text);
	if (terminate->bits & RNIC_TERMINATE_R)
		explain_read(&terminate->read, text);
	if (terminate->siw_layout)
		text_add(text, "; it came in Linux siw's layout, with the control bits reversed");
	if (terminate->malformed)
		text_add(text, "; the Terminate itself is malformed");
}
