/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The file has one section and one interface, so a packet block means the same whoever wrote it.
 * Writers append whole blocks under a lock. One that is killed may leave part of a block, which
 * would hide all that follows, so the next writer cuts it off. Whole blocks of other types stay,
 * so that a later version may add some.
 */
#include "trace/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "util/bytes.h"
#include "util/macros.h"

#define SECTION_BLOCK 0x0a0d0d0a
#define BLOCK_MIN 12
#define PACKET_BLOCK 6 /* Enhanced Packet Block */
#define BLOCK_HEAD 28
#define BLOCK_OVERHEAD (BLOCK_HEAD + 4)
#define APPEND_LOCK 0

/* This is also how a trace is told from other files, so it must never change. */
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

#define PREAMBLE ((off_t)sizeof(preamble))

static int lock_byte(int fd, int command, short type, off_t offset)
{
	struct flock lock = { .l_type = type, .l_whence = SEEK_SET, .l_start = offset, .l_len = 1 };

	while (fcntl(fd, command, &lock))
		if (errno != EINTR)
			return -errno;
	return 0;
}

/* The length of the block at @offset, or 0 if no whole one lies before @size. */
static off_t block_length(int fd, off_t offset, off_t size, uint32_t *type)
{
	uint8_t head[8];
	off_t length;

	*type = 0;
	if (offset < PREAMBLE || pread(fd, head, sizeof(head), offset) != sizeof(head))
		return 0;
	*type = load_le32(head);
	length = load_le32(head + 4);
	return length >= BLOCK_MIN && length <= size - offset ? length : 0;
}

static bool ends_in_whole_packet(int fd, off_t size)
{
	uint8_t tail[4];
	uint32_t type;
	off_t length;

	if (pread(fd, tail, sizeof(tail), size - 4) != sizeof(tail))
		return false;
	length = load_le32(tail);
	return length && block_length(fd, size - length, size, &type) == length &&
	       type == PACKET_BLOCK;
}

static int append(struct trace_file *file, const uint8_t *bytes, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t written = write(file->fd, bytes + done, length - done);
		int err = written < 0 ? -errno : 0;

		if (err && err != -EINTR)
			return ftruncate(file->fd, file->end) ? -errno : err;
		done += max(written, 0);
	}
	file->end += length;
	return 0;
}

/* Makes the file a preamble and whole blocks, and finds its end. */
static int mend(struct trace_file *file)
{
	off_t size = lseek(file->fd, 0, SEEK_END), length;
	uint8_t start[PREAMBLE];
	uint32_t type;
	ssize_t got;

	if (size == file->end)
		return 0;
	got = pread(file->fd, start, sizeof(start), 0);
	if (size < 0 || got < 0)
		return -errno;
	if (memcmp(start, preamble, got) != 0)
		return -EEXIST;
	file->end = got;
	if (got < PREAMBLE)
		return append(file, preamble + got, PREAMBLE - got);
	if (ends_in_whole_packet(file->fd, size))
		file->end = size;
	while ((length = block_length(file->fd, file->end, size, &type)) && type != SECTION_BLOCK)
		file->end += length;
	/* Another capture has been joined to this one. */
	if (type == SECTION_BLOCK)
		return -EEXIST;
	return file->end < size && ftruncate(file->fd, file->end) ? -errno : 0;
}

int trace_file_flush(struct trace_file *file)
{
	/* On a file system without locks, O_APPEND alone keeps writers apart. */
	bool locked = !lock_byte(file->fd, F_OFD_SETLKW, F_WRLCK, APPEND_LOCK);
	int err = mend(file);

	if (!err)
		err = append(file, file->batch, file->used);
	if (err)
		file->end = -1;
	file->used = 0;
	if (locked)
		lock_byte(file->fd, F_OFD_SETLK, F_UNLCK, APPEND_LOCK);
	return err;
}

int trace_file_open(struct trace_file *file, const char *path)
{
	struct stat status;
	int err;

	/* A trace holds payloads and STags, so only its owner may read it. */
	file->fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0600);
	if (file->fd < 0)
		return -errno;
	file->end = -1;
	file->used = 0;
	if (fstat(file->fd, &status))
		err = -errno;
	else
		err = S_ISREG(status.st_mode) ? trace_file_flush(file) : -ESPIPE;
	if (err)
		close(file->fd);
	return err;
}

void trace_file_close(struct trace_file *file)
{
	trace_file_flush(file);
	close(file->fd);
}

int trace_file_add(struct trace_file *file, size_t length, uint8_t **packet)
{
	size_t size = BLOCK_OVERHEAD + (length + 3) / 4 * 4;
	int err = size > sizeof(file->batch) - file->used ? trace_file_flush(file) : 0;
	uint8_t *block = file->batch + file->used;
	struct timespec now;
	uint64_t time;

	if (err)
		return err;
	clock_gettime(CLOCK_REALTIME, &now);
	time = (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
	store_le32(block + size - 8, 0); /* the padding */
	store_le32(block, PACKET_BLOCK);
	store_le32(block + 4, size);
	store_le32(block + 8, 0); /* the interface */
	store_le32(block + 12, time >> 32);
	store_le32(block + 16, (uint32_t)time);
	store_le32(block + 20, length);
	store_le32(block + 24, length);
	store_le32(block + size - 4, size);
	file->used += size;
	*packet = block + BLOCK_HEAD;
	return 0;
}

/* A lock may lie far beyond the end of its file. */
static off_t claim_offset(uint64_t key)
{
	return APPEND_LOCK + 1 + (off_t)(key >> (66 - 8 * sizeof(off_t)));
}

bool trace_file_claim(struct trace_file *file, uint64_t key)
{
	int err = lock_byte(file->fd, F_OFD_SETLK, F_WRLCK, claim_offset(key));

	return err != -EAGAIN && err != -EACCES;
}

void trace_file_release(struct trace_file *file, uint64_t key)
{
	lock_byte(file->fd, F_OFD_SETLK, F_UNLCK, claim_offset(key));
}
