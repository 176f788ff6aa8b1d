/* SPDX-License-Identifier: BSD-2-Clause */
/* This is the visitor's side of a mailbox. The owner may change any byte of it at any time. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "os/linux/descriptor.h"
#include "os/linux/mailbox.h"

#define HIGHEST_ERRNO 4095

static int map_header(struct os_visit *visit)
{
	int seals = fcntl(visit->fd, F_GET_SEALS);
	struct stat status;
	void *header;

	if (fstat(visit->fd, &status))
		return -errno;
	/* A mailbox that is still being made looks like this too. */
	if (seals < 0 || !(seals & F_SEAL_SHRINK) || status.st_size < MAILBOX_REPORT_OFFSET)
		return -ESRCH;
	header = mmap(NULL, sizeof(*visit->header), PROT_READ | PROT_WRITE, MAP_SHARED, visit->fd,
		      0);
	if (header == MAP_FAILED)
		return -errno;
	visit->header = header;
	return 0;
}

static int check_header(const struct os_mailbox_header *header, uint32_t own_pid)
{
	uint32_t magic = header->magic;

	if (magic && magic != MAILBOX_MAGIC)
		return -EPROTO;
	return magic && header->pid == own_pid ? 0 : -ESRCH;
}

int os_visit_begin(struct os_visit *visit, os_handle file, uint32_t own_pid)
{
	int err;

	*visit = (struct os_visit){ .fd = file };
	err = map_header(visit);
	if (!err)
		err = check_header(visit->header, own_pid);
	if (err) {
		os_visit_end(visit);
		return err;
	}
	visit->has_asked = !visit->header->is_unserved;
	if (visit->has_asked)
		visit->ticket = mailbox_ring(visit->header);
	return 0;
}

void os_visit_end(struct os_visit *visit)
{
	if (visit->header)
		munmap(visit->header, sizeof(*visit->header));
	visit->header = NULL;
	descriptor_close(&visit->fd);
}

bool os_visit_has_asked(const struct os_visit *visit)
{
	return visit->has_asked;
}

uint64_t os_visit_order(const struct os_visit *visit)
{
	return visit->header->opened;
}

uint32_t os_visit_steps(const struct os_visit *visit)
{
	return visit->header->steps;
}

bool os_visit_owner_awaits_lock(const struct os_visit *visit)
{
	return visit->header->awaits_lock;
}

static int read_report(const struct os_visit *visit, char *text, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t got = pread(visit->fd, text + done, length - done,
				    (off_t)(MAILBOX_REPORT_OFFSET + done));

		if (got <= 0)
			return got ? -errno : -EPROTO;
		done += (size_t)got;
	}
	text[length] = '\0';
	return 0;
}

int os_visit_collect(struct os_visit *visit, size_t limit, char **report, size_t *length)
{
	struct os_mailbox_header *header = visit->header;
	uint32_t edition = header->edition;
	int32_t result;
	char *text;
	int err;

	if ((int32_t)(header->answered - visit->ticket) < 0)
		return -EAGAIN;
	result = header->result;
	/* The report was withdrawn before we came for it. */
	if (!result) {
		visit->ticket = mailbox_ring(header);
		return -EAGAIN;
	}
	if (result < 0)
		return result < -HIGHEST_ERRNO ? -EPROTO : result;
	if ((size_t)result > limit)
		return -EMSGSIZE;
	text = malloc((size_t)result + 1);
	err = text ? read_report(visit, text, (size_t)result) : -ENOMEM;
	if (header->edition != edition)
		err = -EAGAIN;
	if (err) {
		free(text);
		return err;
	}
	*report = text;
	*length = (size_t)result;
	return 0;
}
