/* SPDX-License-Identifier: BSD-2-Clause */
/* This is the owner's side of a mailbox. It reads nothing from visitors but their count. */
#include "os/linux/mailbox.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "os/linux/clock.h"
#include "os/linux/descriptor.h"

/* This is MFD_NOEXEC_SEAL. Linux knows it since 6.3, and can be set to insist on it. */
#define NOT_EXECUTABLE 8U

static int create_file(void)
{
	int fd = memfd_create(MAILBOX_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING | NOT_EXECUTABLE);

	if (fd < 0 && errno == EINVAL)
		fd = memfd_create(MAILBOX_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	return fd;
}

static int map_header(struct os_mailbox *mailbox)
{
	struct rlimit limit;
	void *header;

	/* Growing the file beyond that limit would send the program SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur <= MAILBOX_REPORT_OFFSET)
		return -EFBIG;
	if (fchmod(mailbox->fd, S_IRUSR | S_IWUSR) ||
	    ftruncate(mailbox->fd, MAILBOX_REPORT_OFFSET) ||
	    fcntl(mailbox->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL))
		return -errno;
	header = mmap(NULL, sizeof(*mailbox->header), PROT_READ | PROT_WRITE, MAP_SHARED,
		      mailbox->fd, 0);
	if (header == MAP_FAILED)
		return -errno;
	mailbox->header = header;
	mailbox->header->pid = (uint32_t)getpid();
	mailbox->header->opened = os_now();
	mailbox->header->is_unserved = true;
	mailbox->header->magic = MAILBOX_MAGIC;
	return 0;
}

int os_mailbox_open(struct os_mailbox *mailbox)
{
	int err;

	*mailbox = (struct os_mailbox){ .fd = DESCRIPTOR_OPEN(create_file()) };
	err = mailbox->fd < 0 ? mailbox->fd : map_header(mailbox);
	if (err)
		descriptor_close(&mailbox->fd);
	return err;
}

void os_mailbox_close(struct os_mailbox *mailbox)
{
	if (!mailbox->header)
		return;
	munmap(mailbox->header, sizeof(*mailbox->header));
	mailbox->header = NULL;
	descriptor_close(&mailbox->fd);
}

void os_mailbox_note_served(struct os_mailbox *mailbox)
{
	mailbox->header->is_unserved = false;
}

/* Sleeps unless the count has gone on from @asked. Returns false if the caller is to give up. */
static bool sleep_on_count(struct os_mailbox *mailbox, uint32_t asked, uint64_t deadline)
{
	struct timespec time = to_timespec(deadline);
	long until[] = { (long)time.tv_sec, time.tv_nsec };

	if (mailbox->is_dismissed || os_now() >= deadline)
		return false;
	/* If the system forbids the sleep, giving up is better than spinning. */
	if (syscall(SYS_futex, &mailbox->header->asked, FUTEX_WAIT_BITSET, asked,
		    deadline == OS_NEVER ? NULL : until, NULL, FUTEX_BITSET_MATCH_ANY) &&
	    errno != EAGAIN && errno != EINTR && errno != ETIMEDOUT)
		mailbox->is_dismissed = true;
	return true;
}

bool os_mailbox_await_question(struct os_mailbox *mailbox, uint64_t deadline)
{
	uint32_t asked;

	while ((asked = mailbox->header->asked) == mailbox->taken)
		if (!sleep_on_count(mailbox, asked, deadline))
			return false;
	mailbox->taken = asked;
	return !mailbox->is_dismissed;
}

void os_mailbox_pause(struct os_mailbox *mailbox, uint64_t deadline)
{
	while (sleep_on_count(mailbox, mailbox->header->asked, deadline))
		continue;
}

void os_mailbox_dismiss(struct os_mailbox *mailbox)
{
	mailbox->is_dismissed = true;
	mailbox_ring(mailbox->header);
}

bool os_mailbox_is_dismissed(const struct os_mailbox *mailbox)
{
	return mailbox->is_dismissed;
}

void os_mailbox_note_step(struct os_mailbox *mailbox, bool await_lock)
{
	mailbox->header->awaits_lock = await_lock;
	mailbox->header->steps++;
}

void os_mailbox_clear(struct os_mailbox *mailbox)
{
	mailbox->header->result = 0;
	mailbox->header->edition++;
	/* The program may have closed our descriptor, and have a file of its own at that number. */
	mailbox->error = descriptor_is_ours(mailbox->fd) ? 0 : -EBADF;
	if (!mailbox->error)
		fallocate(mailbox->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
			  MAILBOX_REPORT_OFFSET, INT32_MAX);
	mailbox->length = 0;
}

/* The thread blocks every signal, so a limit on the size of files gives only an error here. */
void os_mailbox_write(struct os_mailbox *mailbox, const char *text, size_t length)
{
	if (length > (size_t)(INT32_MAX - mailbox->length))
		mailbox->error = -EMSGSIZE;
	while (length && !mailbox->error) {
		ssize_t written = pwrite(mailbox->fd, text, length,
					 (off_t)MAILBOX_REPORT_OFFSET + mailbox->length);

		if (written <= 0) {
			mailbox->error = written ? -errno : -ENOSPC;
			break;
		}
		text += written;
		length -= (size_t)written;
		mailbox->length += (int32_t)written;
	}
	os_mailbox_note_step(mailbox, false);
}

void os_mailbox_publish(struct os_mailbox *mailbox)
{
	mailbox->header->result = mailbox->error ? mailbox->error : mailbox->length;
	mailbox->header->answered = mailbox->taken;
}
