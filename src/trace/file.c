/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The file has one section and one interface, so a packet block means the same whoever wrote it.
 * Writers append whole blocks under a lock. One that is killed may leave part of a block, which
 * would hide all that follows, so the next writer cuts it off. Whole blocks of other types stay,
 * so that a later version may add some.
 *
 * A writer may be stopped while it holds the lock. The others then append without it, which the
 * system keeps whole. They share a second lock meanwhile, so that no one takes a block that is
 * still being written for a torn one.
 */
#include "trace/file.h"

#include <errno.h>
#include <string.h>

#include "os/clock.h"
#include "os/thread.h"
#include "util/bytes.h"

#define SECTION_BLOCK 0x0a0d0d0a
#define BLOCK_MIN 12
#define PACKET_BLOCK 6 /* pcapng calls this an Enhanced Packet Block. */
#define BLOCK_HEAD 28
#define BLOCK_OVERHEAD (BLOCK_HEAD + 4)
#define APPEND_LOCK 0
#define BYPASS_LOCK ((INT64_C(1) << 62) + 1) /* This lies beyond the locks of the keys. */
#define LOCK_WAIT (50 * OS_MS)

/*
 * Every trace starts with these bytes, which tell it from other files, so they must never change.
 */
/* clang-format off */
static const uint8_t preamble[] = {
	0x0a, 0x0d, 0x0d, 0x0a, 44, 0, 0, 0,			/* Section Header Block */
	0x4d, 0x3c, 0x2b, 0x1a, 1, 0, 0, 0,			/* little-endian, version 1.0 */
	0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff,		/* of unknown length */
	4, 0, 8, 0, 's', 'o', 'f', 't', 'r', 'n', 'i', 'c',	/* shb_userappl */
	0, 0, 0, 0, 44, 0, 0, 0,
	1, 0, 0, 0, 32, 0, 0, 0,				/* Interface Description Block */
	101, 0, 0, 0, 0, 0, 4, 0,				/* raw IP, snap length 256 KiB */
	9, 0, 1, 0, 9, 0, 0, 0,					/* if_tsresol: nanoseconds */
	0, 0, 0, 0, 32, 0, 0, 0,
};
/* clang-format on */

#define PREAMBLE ((int64_t)sizeof(preamble))

/* Returns the length of the block at @offset, or 0 if no whole one lies before @size. */
static int64_t block_length(os_handle handle, int64_t offset, int64_t size, uint32_t *type)
{
	uint8_t head[8];
	int64_t length;

	*type = 0;
	if (offset < PREAMBLE || os_file_read(handle, offset, head, sizeof(head)) != sizeof(head))
		return 0;
	*type = load_le32(head);
	length = load_le32(head + 4);
	return length >= BLOCK_MIN && length <= size - offset ? length : 0;
}

static bool ends_in_whole_packet(os_handle handle, int64_t size)
{
	uint8_t tail[4];
	uint32_t type;
	int64_t length;

	if (os_file_read(handle, size - 4, tail, sizeof(tail)) != sizeof(tail))
		return false;
	length = load_le32(tail);
	return length && block_length(handle, size - length, size, &type) == length &&
	       type == PACKET_BLOCK;
}

/* Cuts off what follows the last whole block, unless a writer is adding to it or has done. */
static int cut_torn_block(struct trace_file *file, int64_t size)
{
	int err = 0;

	if (os_file_lock(file->handle, BYPASS_LOCK, false) == -EAGAIN)
		return 0;
	if (os_file_size(file->handle) == size)
		err = os_file_truncate(file->handle, file->end);
	os_file_unlock(file->handle, BYPASS_LOCK);
	return err;
}

/* Makes sure that the file starts as a trace. Every writer would write the same bytes there. */
static int check_preamble(struct trace_file *file)
{
	uint8_t start[PREAMBLE];
	ptrdiff_t got = os_file_read(file->handle, 0, start, sizeof(start));

	if (got < 0)
		return (int)got;
	if (memcmp(start, preamble, got) != 0)
		return -EEXIST;
	return got < PREAMBLE ? os_file_write_start(file->handle, preamble, PREAMBLE) : 0;
}

/* Finds the end of the file, after making sure that it holds only a preamble and whole blocks. */
static int mend(struct trace_file *file)
{
	int64_t size = os_file_size(file->handle), length;
	uint32_t type;
	int err;

	if (size < 0)
		return (int)size;
	if (size == file->end)
		return 0;
	err = check_preamble(file);
	file->end = PREAMBLE;
	if (err || size <= PREAMBLE)
		return err;
	if (ends_in_whole_packet(file->handle, size))
		file->end = size;
	while ((length = block_length(file->handle, file->end, size, &type)) &&
	       type != SECTION_BLOCK)
		file->end += length;
	/* Another capture has been joined to this one. */
	if (type == SECTION_BLOCK)
		return -EEXIST;
	return file->end < size ? cut_torn_block(file, size) : 0;
}

/* On a file system without locks, appending alone keeps writers apart, so that counts as a turn. */
static bool await_turn(struct trace_file *file)
{
	uint64_t deadline = file->is_lock_stuck ? 0 : os_now() + LOCK_WAIT;

	while (os_file_lock(file->handle, APPEND_LOCK, false) == -EAGAIN) {
		if (os_now() >= deadline)
			return false;
		os_thread_yield();
	}
	return true;
}

static int append_in_turn(struct trace_file *file)
{
	int err = mend(file);

	if (!err) {
		err = os_file_append(file->handle, file->batch, file->used);
		if (err)
			mend(file);
	}
	file->end = err ? -1 : file->end + (int64_t)file->used;
	os_file_unlock(file->handle, APPEND_LOCK);
	return err;
}

/* If this leaves a torn block, the next writer that has the lock cuts it off. */
static int append_out_of_turn(struct trace_file *file)
{
	int err = check_preamble(file);

	os_file_lock(file->handle, BYPASS_LOCK, true);
	if (!err)
		err = os_file_append(file->handle, file->batch, file->used);
	os_file_unlock(file->handle, BYPASS_LOCK);
	file->end = -1;
	return err;
}

int trace_file_flush(struct trace_file *file)
{
	int err;

	file->is_lock_stuck = !await_turn(file);
	err = file->is_lock_stuck ? append_out_of_turn(file) : append_in_turn(file);
	file->used = 0;
	return err;
}

int trace_file_open(struct trace_file *file, const char *path)
{
	int err;

	/* A trace holds payloads and STags, so only its owner may read it. */
	file->handle = os_file_open(path);
	if (file->handle < 0)
		return (int)file->handle;
	file->end = -1;
	file->is_lock_stuck = false;
	file->used = 0;
	err = trace_file_flush(file);
	if (err)
		os_file_close(file->handle);
	return err;
}

void trace_file_close(struct trace_file *file)
{
	os_file_close(file->handle);
	file->handle = OS_NO_HANDLE;
}

int trace_file_add(struct trace_file *file, size_t length, uint8_t **packet)
{
	size_t size = BLOCK_OVERHEAD + (length + 3) / 4 * 4;
	int err = size > sizeof(file->batch) - file->used ? trace_file_flush(file) : 0;
	uint8_t *block = file->batch + file->used;
	uint64_t time;

	if (err)
		return err;
	time = os_wall_time();
	/* The packet will overwrite all of this word but its padding. */
	store_le32(block + size - 8, 0);
	store_le32(block, PACKET_BLOCK);
	store_le32(block + 4, size);
	store_le32(block + 8, 0); /* The only interface has the number 0. */
	store_le32(block + 12, time >> 32);
	store_le32(block + 16, (uint32_t)time);
	store_le32(block + 20, length);
	store_le32(block + 24, length);
	store_le32(block + size - 4, size);
	file->used += size;
	*packet = block + BLOCK_HEAD;
	return 0;
}

/* A lock may lie far beyond the end of its file, so nearly every key has a byte of its own. */
static int64_t claim_offset(uint64_t key)
{
	return APPEND_LOCK + 1 + (int64_t)(key >> 2);
}

bool trace_file_claim(struct trace_file *file, uint64_t key)
{
	return os_file_lock(file->handle, claim_offset(key), false) != -EAGAIN;
}

void trace_file_release(struct trace_file *file, uint64_t key)
{
	os_file_unlock(file->handle, claim_offset(key));
}
