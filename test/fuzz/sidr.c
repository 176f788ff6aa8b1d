/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The messages that find a UD QP. The input is a byte of options, and then a datagram. If that byte
 * is odd the datagram's CRC is made right, so that the search gets beyond it.
 */
#include "cm/sidr_message.h"
#include "fuzz.h"
#include "mpa/crc32c.h"
#include "util/bytes.h"

/* These are the numbers of docs/datagrams.md, so that the judge does not lean on the parser. */
#define SIZE 228
#define PRIVATE_DATA 44
#define CRC 224

static bool is_valid(const uint8_t *bytes, size_t length)
{
	if (length != SIZE || memcmp(bytes, "sID\1", 4) != 0 ||
	    load_le32(bytes + CRC) != crc32c(bytes, CRC))
		return false;
	return bytes[4] <= 5 && bytes[6] <= (bytes[4] ? 136 : 180) && !bytes[20] &&
	       (bytes[4] != 1 || bytes[18] || bytes[19]);
}

/* Only the reserved byte and the room behind the private data are lost on the way. */
static void check_rebuilt(const struct sidr_message *message, uint8_t *bytes)
{
	size_t end = PRIVATE_DATA + bytes[6];
	uint8_t again[SIDR_MESSAGE_SIZE];

	bytes[7] = 0;
	memset(bytes + end, 0, CRC - end);
	store_le32(bytes + CRC, crc32c(bytes, CRC));
	sidr_encode(message, again);
	require(memcmp(again, bytes, SIZE) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { data, size };
	bool mends_crc = take(&input, 1) & 1, has_parsed;
	uint8_t *bytes;
	struct sidr_message message;

	if (!input.left)
		return 0;
	bytes = exact_copy(input.data, input.left);
	if (mends_crc && input.left >= SIZE)
		store_le32(bytes + CRC, crc32c(bytes, CRC));
	has_parsed = sidr_parse(bytes, input.left, &message);
	require(has_parsed == is_valid(bytes, input.left));
	if (has_parsed)
		check_rebuilt(&message, bytes);
	free(bytes);
	return 0;
}
