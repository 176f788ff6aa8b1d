/* SPDX-License-Identifier: BSD-2-Clause */
#include "fpdu.h"

#include <inttypes.h>
#include <string.h>

#include "octets.h"

enum {
	OUT_ROOM = 1 << 18,
	LENGTH_LEN = 2
};

static const struct rule pad_rule = { "fpdu.pad", "5044/4.1", MUST };
static const struct rule crc_rule = { "fpdu.crc", "5044/4.4", MUST };
static const struct rule size_rule = { "fpdu.size", "5044/3", MUST };
static const struct rule marker_rule = { "marker.pointer", "5044/4.3", MUST };
static const struct rule marker_reserved_rule = { "marker.reserved", "5044/4.2", MUST };

/* Returns the size of an FPDU without its markers and CRC: length field, ULPDU and padding. */
static size_t body_length(size_t ulpdu_len)
{
	return (LENGTH_LEN + ulpdu_len + 3) / 4 * 4;
}

static bool marker_due(bool markers, uint64_t position)
{
	return markers && position % MARKER_INTERVAL == 0;
}

static size_t wire_length(bool markers, uint64_t start, size_t ulpdu_len)
{
	size_t len = 0;

	for (size_t done = 0; done < body_length(ulpdu_len) + CRC_LEN; done += 4)
		len += marker_due(markers, start + len) ? MARKER_LEN + 4 : 4;
	return len;
}

/* RFC 5044 4.3: FPDUPTR counts from the length field, which a leading marker moves by four. */
static uint16_t pointer_at(uint64_t start, size_t offset)
{
	return (uint16_t)(offset && start % MARKER_INTERVAL == 0 ? offset - MARKER_LEN : offset);
}

static uint8_t *room_for(struct conn *c, size_t len)
{
	if (!c->out)
		c->out = trial_alloc(OUT_ROOM);
	if (c->out_len + len > OUT_ROOM)
		flush(c);
	return c->out + c->out_len;
}

void queue_bytes(struct conn *c, const uint8_t *bytes, size_t len)
{
	for (size_t done = 0; done < len; done += OUT_ROOM) {
		size_t part = smaller(len - done, OUT_ROOM);

		memcpy(room_for(c, part), bytes + done, part);
		c->out_len += part;
	}
}

struct fpdu queue_fpdu(struct conn *c, uint8_t *ulpdu, size_t len, struct framing framing)
{
	struct fpdu f = { .ulpdu = ulpdu, .len = len };
	uint8_t *body = trial_alloc(body_length(len)), *next = body, *crc;

	memset(body, framing.pad, body_length(len));
	memcpy(pack(body, LENGTH_LEN, len + framing.length_error), ulpdu, len);
	f.wire_len = wire_length(c->markers_out, c->position_out, len);
	f.wire = room_for(c, f.wire_len);
	for (size_t at = 0; at < f.wire_len - CRC_LEN; at += 4) {
		if (marker_due(c->markers_out, c->position_out + at)) {
			pack(pack(f.wire + at, 2, framing.marker_reserved), 2,
			     pointer_at(c->position_out, at) + framing.pointer_offset);
			f.markers++;
		} else {
			memcpy(f.wire + at, next, 4);
			next += 4;
		}
	}
	crc = f.wire + f.wire_len - CRC_LEN;
	castagnoli(f.wire, f.wire_len - CRC_LEN, crc);
	pack(crc, CRC_LEN, unpack(crc, CRC_LEN) ^ framing.crc_error);
	c->out_len += f.wire_len;
	c->position_out += f.wire_len;
	return f;
}

static void send_front(struct conn *c, size_t len)
{
	if (!len)
		return;
	if (!link_send(c->link, c->out, len))
		stop("device.hung", "that the device reads what it is sent", timed_out());
	c->out_len -= len;
	memmove(c->out, c->out + len, c->out_len);
}

void flush(struct conn *c)
{
	send_front(c, c->out_len);
}

void flush_part(struct conn *c, size_t len)
{
	send_front(c, smaller(len, c->out_len));
	pause_ms(1); /* so that the device is likely to see this part alone */
}

void flush_in_pieces(struct conn *c, size_t piece)
{
	transcribe("note that went out %zu bytes at a time", piece);
	while (c->out_len)
		flush_part(c, piece);
}

static void judge_marker(uint64_t start, size_t offset, const uint8_t *marker)
{
	uint16_t pointer = pointer_at(start, offset);

	judge_equal(&marker_reserved_rule, unpack(marker, 2), 0);
	if (unpack(marker + 2, 2) != pointer)
		judge(&marker_rule, false,
		      text("FPDUPTR %#06x at byte %" PRIu64 " of the stream", pointer,
			   start + offset),
		      hex_text(marker, MARKER_LEN));
}

static void judge_framing(struct conn *c, struct fpdu *f)
{
	size_t covered = f->wire_len - CRC_LEN, body_len = body_length(f->len);
	uint8_t *body = trial_alloc(body_len), *next = body, crc[CRC_LEN], zeros[3] = { 0 };

	for (size_t at = 0; at < covered; at += 4) {
		if (marker_due(c->markers_in, c->position_in + at)) {
			judge_marker(c->position_in, at, f->wire + at);
			f->markers++;
		} else {
			memcpy(next, f->wire + at, 4);
			next += 4;
		}
	}
	f->ulpdu = body + LENGTH_LEN;
	judge_bytes(&pad_rule, f->ulpdu + f->len, zeros, body_len - LENGTH_LEN - f->len);
	if (f->len > MAX_ULPDU)
		judge(&size_rule, false, "a ULPDU of at most 64768 bytes", text("%zu", f->len));
	if (c->crc) {
		castagnoli(f->wire, covered, crc);
		judge_bytes(&crc_rule, f->wire + covered, crc, CRC_LEN);
	}
}

bool get_fpdu(struct conn *c, struct fpdu *f, unsigned int ms)
{
	size_t lead = marker_due(c->markers_in, c->position_in) ? MARKER_LEN : 0;

	if (!link_wait(c->link, lead + LENGTH_LEN, ms))
		return false;
	if (lead)
		judge_marker(c->position_in, 0, c->link->in);
	*f = (struct fpdu){ .len = unpack(c->link->in + lead, LENGTH_LEN) };
	f->wire_len = wire_length(c->markers_in, c->position_in, f->len);
	if (!link_wait(c->link, f->wire_len, patience()))
		return false;
	f->wire = c->link->in;
	judge_framing(c, f);
	link_consume(c->link, f->wire_len);
	c->position_in += f->wire_len;
	return true;
}

size_t mulpdu_for(size_t emss, bool markers)
{
	size_t in_markers = markers ? 4 * ((emss + MARKER_INTERVAL - 1) / MARKER_INTERVAL) : 0;

	return smaller(emss - (6 + in_markers + emss % 4), MAX_ULPDU);
}
