/* SPDX-License-Identifier: BSD-2-Clause */
/* Encoding, parsing and explaining a Terminate (RFC 5040 4.8). */
#include "rdmap/terminate.h"

#include "support/data.h"

#define DDP_HEADER "41 41 00000000 00000001 00000002 00000000"
#define READ_HEADER "0a0b0c0d 1011121314151617 00000020 3a3b3c3d 4041424344454647"
#define WHOLE "01 02 e000 002e" DDP_HEADER READ_HEADER

TEST(absent_fields_are_left_out)
{
	struct bytes ddp = hex(DDP_HEADER), read = hex(READ_HEADER);
	struct rdmap_error error = { .cause = 0x0102, .segment_length = 46 };
	uint8_t out[RDMAP_MAX_TERMINATE];

	expect_hex(out, rdmap_terminate_encode(&error, out), "01 02 0000");
	error.has_length = true;
	expect_hex(out, rdmap_terminate_encode(&error, out), "01 02 8000 002e");
	error.ddp_header = (struct span){ ddp.data, ddp.length };
	expect_hex(out, rdmap_terminate_encode(&error, out), "01 02 c000 002e" DDP_HEADER);
	error.read_request = read.data;
	expect_hex(out, rdmap_terminate_encode(&error, out), WHOLE);
}

/* From a copy of the exact size, so that AddressSanitizer sees any overrun. */
static struct rnic_terminate parse(const uint8_t *data, size_t length, char *sentence)
{
	struct text text = { .buffer = sentence, .size = RNIC_SENTENCE_MAX };
	uint8_t *copy = malloc(length ? length : 1);
	struct rnic_terminate terminate;

	expect(copy);
	rdmap_terminate_parse(memcpy(copy, data, length), length, &terminate);
	free(copy);
	rdmap_terminate_explain(&terminate, &text);
	expect(text.length > 0 && text.length < RNIC_SENTENCE_MAX);
	return terminate;
}

TEST(cut_terminate_shows_what_is_there)
{
	struct bytes bytes = hex(WHOLE);
	char sentence[RNIC_SENTENCE_MAX];

	for (size_t length = 0; length <= 52; length++) {
		struct rnic_terminate terminate = parse(bytes.data, length, sentence);

		expect_eq(terminate.malformed, length < 52);
		expect_eq(strstr(sentence, "malformed") != NULL, length < 52);
		expect_eq(terminate.bits, length < 6	? 0
					  : length < 24 ? 0x80
					  : length < 52 ? 0xc0
							: 0xe0);
		expect_eq(terminate.raw_len, length);
	}
	expect_text(sentence, "access rights");
	expect_text(sentence, "32 bytes");
	expect_text(sentence, "3a3b3c3d");
	expect_text(sentence, "4041424344454647");
}

static const struct {
	const char *bytes;
	uint16_t cause;
	uint8_t bits;
	bool siw;
} layouts[] = {
	{ "10 00 0700 002e" DDP_HEADER READ_HEADER, 0x0100, 0xe0, true },
	{ "11 01 0300 0012 c1 40 00*12", 0x1101, 0xc0, true },
	{ "21 05 0300 0020 41 43 00*16", 0x1205, 0xc0, true },
	{ "02 02 0000", 0x2002, 0, true },
	/* Reserved bits alone must be ignored. */
	{ "01 00 e7ff 002e" DDP_HEADER READ_HEADER, 0x0100, 0xe0, false },
	{ "20 02 1fff", 0x2002, 0, false },
	{ "20 06 0000", 0x2006, 0, false },
	{ "02 06 0000", 0x0206, 0, false },
	/* Zero-filled fields behind clear bits */
	{ "01 00 2000 00*20 " READ_HEADER, 0x0100, 0x20, false },
};

TEST_EACH(layouts_are_told_apart, layouts)
{
	struct bytes bytes = hex("%s", layouts[row].bytes);
	char sentence[RNIC_SENTENCE_MAX];
	struct rnic_terminate terminate = parse(bytes.data, bytes.length, sentence);

	expect_eq(rdmap_cause(&terminate), layouts[row].cause);
	expect_eq(terminate.bits, layouts[row].bits);
	expect(terminate.siw_layout == layouts[row].siw && !terminate.malformed);
	if (terminate.bits & RNIC_TERMINATE_R)
		expect_eq(terminate.read.source_stag, 0x3a3b3c3d);
}

/* RFC 5040 figure 9, RFC 5041 7.2, RFC 5044 8 and RFC 6581 8: the first and last of each run. */
TEST(every_registered_code_has_a_name)
{
	static const uint16_t runs[][2] = { { 0x0000, 0x0104 }, { 0x0109, 0x0109 },
					    { 0x01ff, 0x01ff }, { 0x0205, 0x0209 },
					    { 0x02ff, 0x02ff }, { 0x1000, 0x1000 },
					    { 0x1100, 0x1104 }, { 0x1201, 0x1206 },
					    { 0x2001, 0x2007 } };

	for (uint32_t cause = 0; cause <= 0xffff; cause++) {
		bool registered = false;

		for (size_t i = 0; i < ARRAY_SIZE(runs); i++)
			registered |= cause >= runs[i][0] && cause <= runs[i][1];
		expect_eq(rdmap_code_name(cause) != NULL, registered);
		expect(!registered || (rdmap_layer_name(cause) && rdmap_etype_name(cause)));
	}
}

TEST(any_bytes_give_a_sentence_that_fits)
{
	uint64_t state = choose_seed();
	char sentence[RNIC_SENTENCE_MAX];
	uint8_t data[120];

	for (int i = 0; i < 20000; i++) {
		size_t length = random_in(&state, 0, sizeof(data));

		fill(data, sizeof(data), random_next(&state));
		data[0] &= 0x33;
		data[1] &= 0x07;
		expect_eq(parse(data, length, sentence).raw_len, min(length, 96));
	}
}
