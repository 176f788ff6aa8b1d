/* SPDX-License-Identifier: BSD-2-Clause */
#include "decode/scanner.h"

#include "decode/memory.h"
#include "mpa/crc32c.h"
#include "rdmap/header.h"
#include "util/bytes.h"

#define FPDU_ALIGNMENT 4
#define QN_AT 8

/*
 * A payload can look like a long FPDU at every word. To bound the time that a search by CRC takes,
 * it may checksum only this many bytes for each byte of input.
 */
#define CREDIT_PER_BYTE 64

static uint8_t *extend(struct scanner *scanner, size_t length)
{
	size_t held = scanner_held(scanner);

	if (scanner->end + length > scanner->capacity) {
		if (held)
			memmove(scanner->buffer, scanner->buffer + scanner->start, held);
		scanner->start = 0;
		scanner->end = held;
		/* The buffer gets room to spare, so that bytes are seldom moved. */
		if (scanner->capacity < 2 * held + length) {
			scanner->capacity = 2 * held + length;
			scanner->buffer = must_have(realloc(scanner->buffer, scanner->capacity));
		}
	}
	scanner->end += length;
	return scanner->buffer + scanner->end - length;
}

void scanner_feed(struct scanner *scanner, const uint8_t *data, size_t length)
{
	scanner->credit += CREDIT_PER_BYTE * (uint64_t)length;
	if (length)
		memcpy(extend(scanner, length), data, length);
}

static void consume(struct scanner *scanner, size_t length)
{
	scanner->start += length;
	scanner->offset += length;
	scanner->needed = 0;
	scanner->missing = 0;
}

static void pass_over(struct scanner *scanner, size_t length)
{
	length = min(length, scanner_held(scanner));
	scanner->skipped += length;
	consume(scanner, length);
}

size_t scanner_bridge(struct scanner *scanner, size_t gap)
{
	size_t held = scanner_held(scanner);
	size_t length = scanner->needed > held ? min(gap, scanner->needed - held) : 0;

	if (!length)
		return 0;
	if (!scanner->missing)
		scanner->known = held;
	scanner->missing += length;
	memset(extend(scanner, length), 0, length);
	return length;
}

void scanner_skip(struct scanner *scanner, size_t gap)
{
	pass_over(scanner, SIZE_MAX);
	scanner->offset += gap;
	scanner->lost = true;
}

static enum scan_result found(struct scanner *scanner, enum scan_result how)
{
	scanner->lost = false;
	scanner->doubtful = true;
	scanner->next_marker = scanner->offset + -scanner->offset % MPA_MARKER_INTERVAL;
	return how;
}

/* RFC 5044 6: a marker is at a known place, and points to the start of its FPDU. */
static enum scan_result find_by_marker(struct scanner *scanner)
{
	for (;;) {
		size_t at = -scanner->offset % MPA_MARKER_INTERVAL, back;

		if (at + MPA_MARKER_SIZE > scanner_held(scanner))
			return SCAN_MORE;
		back = load_be16(scanner->buffer + scanner->start + at + 2) & ~3U;
		/* A marker just before the length field belongs to the FPDU too. */
		if ((back + MPA_MARKER_SIZE) % MPA_MARKER_INTERVAL == 0)
			back += MPA_MARKER_SIZE;
		if (back <= at) {
			pass_over(scanner, at - back);
			return found(scanner, SCAN_FOUND_BY_MARKER);
		}
		pass_over(scanner, at + MPA_MARKER_SIZE);
	}
}

static uint32_t right_crc(const uint8_t *wire, size_t size)
{
	return crc32c(wire, size - MPA_CRC_SIZE);
}

/* Checks the QN too, because a payload filled with 'A' starts just as a Read Request does. */
static bool plausible_queue(const uint8_t *wire)
{
	return wire[MPA_LENGTH_SIZE] & 0x80 || load_be32(wire + QN_AT) < RDMAP_QUEUES;
}

/*
 * Searches for bytes that end in their own CRC. A receiver must not do this, since a payload can
 * hold a whole FPDU, but for a decoder it is a good guess.
 */
static enum scan_result find_by_crc(struct scanner *scanner, bool last)
{
	pass_over(scanner, -scanner->offset % FPDU_ALIGNMENT);
	for (; scanner_held(scanner) >= LAYOUT_PREFIX; pass_over(scanner, FPDU_ALIGNMENT)) {
		const uint8_t *wire = scanner->buffer + scanner->start;
		size_t size = unmarked_size(load_be16(wire));

		if (!plausible_fpdu(wire) || (size > scanner_held(scanner) && last))
			continue;
		if (size > scanner_held(scanner))
			break;
		if (size > scanner->credit || !plausible_queue(wire))
			continue;
		scanner->credit -= size;
		if (right_crc(wire, size) == load_le32(wire + size - MPA_CRC_SIZE))
			return found(scanner, SCAN_FOUND_BY_CRC);
	}
	return SCAN_MORE;
}

static enum scan_result find_place(struct scanner *scanner, bool last)
{
	if (scanner->markers && !scanner->stray)
		return find_by_marker(scanner);
	if (!scanner->markers && scanner->crc)
		return find_by_crc(scanner, last);
	pass_over(scanner, SIZE_MAX);
	return SCAN_MORE;
}

/* RFC 5044 7.1.2 rule 7: the first bytes show whether there are markers, whatever was agreed. */
static void detect_markers(struct scanner *scanner, const uint8_t *wire)
{
	if (plausible_fpdu(wire))
		scanner->markers = false;
	else if (!load_be32(wire) && plausible_fpdu(wire + MPA_MARKER_SIZE))
		scanner->markers = true;
}

static void judge_crc(const struct scanner *scanner, struct scanned_fpdu *fpdu)
{
	size_t size = fpdu->layout.size;

	fpdu->crc = scanner->crc ? CRC_UNKNOWN : CRC_OFF;
	if (!scanner->crc || fpdu->missing)
		return;
	fpdu->right_crc = right_crc(fpdu->wire, size);
	fpdu->crc =
		fpdu->right_crc == load_le32(fpdu->wire + size - MPA_CRC_SIZE) ? CRC_GOOD : CRC_BAD;
}

static enum scan_result take_fpdu(struct scanner *scanner, struct scanned_fpdu *fpdu)
{
	struct layout *layout = &fpdu->layout;
	size_t held = scanner_held(scanner);
	bool plausible;

	fpdu->offset = scanner->offset;
	fpdu->wire = scanner->buffer + scanner->start;
	fpdu->missing = scanner->missing;
	fpdu->known = scanner->missing ? scanner->known : held;
	if (!scanner->offset)
		detect_markers(scanner, fpdu->wire);
	layout->markers = scanner->markers;
	layout->stray = scanner->stray;
	layout->due = (int64_t)(scanner->next_marker - scanner->offset);
	layout_fpdu(layout, fpdu->wire, held, fpdu->known);
	plausible = plausible_fpdu(fpdu->wire + layout->length_at);
	if (scanner->doubtful && !plausible) {
		scanner->lost = true;
		pass_over(scanner, LAYOUT_PREFIX);
		return SCAN_LOST;
	}
	scanner->needed = layout->size;
	if (layout->size > held)
		return SCAN_MORE;
	fpdu->known = min(fpdu->known, layout->size);
	judge_crc(scanner, fpdu);
	consume(scanner, layout->size);
	scanner->stray = layout->stray;
	scanner->next_marker = scanner->offset + layout->due;
	scanner->doubtful = fpdu->crc == CRC_BAD || (fpdu->crc != CRC_GOOD && !plausible);
	return SCAN_FPDU;
}

enum scan_result scanner_next(struct scanner *scanner, bool last, struct scanned_fpdu *fpdu)
{
	enum scan_result result = SCAN_MORE;

	if (scanner->lost)
		result = find_place(scanner, last);
	else if (scanner_held(scanner) >= max(scanner->needed, LAYOUT_PREFIX))
		result = take_fpdu(scanner, fpdu);
	/* An idle connection holds no buffer, so a capture may have very many. */
	if (result == SCAN_MORE && !scanner_held(scanner)) {
		free(scanner->buffer);
		scanner->buffer = NULL;
		scanner->start = scanner->end = scanner->capacity = 0;
	}
	return result;
}
