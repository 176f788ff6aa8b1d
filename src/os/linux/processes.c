/* SPDX-License-Identifier: BSD-2-Clause */
/* This reads only those files of /proc that take no lock which a hung process could be holding. */
#include "os/processes.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "os/linux/descriptor.h"
#include "os/linux/last_thread.h"
#include "os/linux/mailbox.h"
#include "util/macros.h"

#define PATH_SIZE 80
/* Ids are reused, so a walk through the parents could otherwise go round for ever. */
#define MAX_GENERATIONS 256

struct thread_status {
	char name[64];
	char state;
	uint32_t pid, own_pid;
	bool is_ours; /* Its real and effective user are the caller's. */
};

/* A process that ends while we look at it gives either of these. */
static int last_error(void)
{
	return errno == ENOENT ? -ESRCH : -errno;
}

/* Calls @found for each entry of the folder that is a number. */
static int list_numbers(const char *path, int (*found)(void *context, uint32_t number),
			void *context)
{
	DIR *folder = opendir(path);
	const struct dirent *entry;
	int result = 0;

	if (!folder)
		return last_error();
	while (!result && (entry = readdir(folder))) {
		char *end;
		unsigned long number = strtoul(entry->d_name, &end, 10);

		if (!*end)
			result = found(context, (uint32_t)number);
	}
	closedir(folder);
	return result;
}

int os_processes_list(int (*found)(void *context, uint32_t pid), void *context)
{
	/* Where nothing is mounted, the folder is there but empty. */
	return access("/proc/self", F_OK) ? -errno : list_numbers("/proc", found, context);
}

static const char *value_of(const char *line, const char *key)
{
	return strncmp(line, key, strlen(key)) == 0 ? line + strlen(key) : NULL;
}

/* The kernel escapes any newline in the name, so a process cannot add lines of its own. */
static void parse_line(const char *line, struct thread_status *status)
{
	const char *value;
	char *end;

	if ((value = value_of(line, "Name:\t")))
		snprintf(status->name, sizeof(status->name), "%.*s", (int)strcspn(value, "\n"),
			 value);
	else if ((value = value_of(line, "State:\t")))
		status->state = *value;
	else if ((value = value_of(line, "Tgid:\t")))
		status->pid = status->own_pid = (uint32_t)strtoul(value, NULL, 10);
	else if (value_of(line, "NStgid:\t"))
		status->own_pid = (uint32_t)strtoul(strrchr(line, '\t'), NULL, 10);
	else if ((value = value_of(line, "Uid:\t")))
		status->is_ours = strtoul(value, &end, 10) == geteuid() &&
				  strtoul(end, NULL, 10) == geteuid();
}

static int read_status(uint32_t pid, uint32_t thread, struct thread_status *status)
{
	char path[PATH_SIZE], line[512];
	FILE *file;

	*status = (struct thread_status){ 0 };
	snprintf(path, sizeof(path), "/proc/%u/task/%u/status", pid, thread);
	file = descriptor_open_stdio(path);
	if (!file)
		return last_error();
	while (fgets(line, sizeof(line), file))
		parse_line(line, status);
	descriptor_close_stdio(file);
	return status->pid == pid ? 0 : -ESRCH;
}

/* This does without stdio, since a signal handler that reads a counter in sysfs may come here. */
uint32_t os_process_parent(uint32_t pid)
{
	char text[128];
	const char *end;
	ssize_t length;
	int fd;

	snprintf(text, sizeof(text), "/proc/%u/stat", pid);
	fd = DESCRIPTOR_OPEN(open(text, O_RDONLY | O_CLOEXEC));
	if (fd < 0)
		return 0;
	length = read(fd, text, sizeof(text) - 1);
	descriptor_close(&fd);
	text[max(length, 0)] = '\0';
	/* The line starts "PID (NAME) STATE PARENT", and the name may hold anything. */
	end = strrchr(text, ')');
	if (!end || strlen(end) <= strlen(") S "))
		return 0;
	return (uint32_t)strtoul(end + strlen(") S "), NULL, 10);
}

bool os_process_descends_from(uint32_t pid, uint32_t ancestor)
{
	for (int i = 0; i < MAX_GENERATIONS && pid; i++) {
		pid = os_process_parent(pid);
		if (pid == ancestor)
			return true;
	}
	return false;
}

static int list_threads(uint32_t pid, int (*found)(void *context, uint32_t thread), void *context)
{
	char path[PATH_SIZE];

	snprintf(path, sizeof(path), "/proc/%u/task", pid);
	return list_numbers(path, found, context);
}

static int take_if_alive(void *context, uint32_t thread)
{
	struct os_process *process = context;
	struct thread_status status;
	int err = read_status(process->pid, thread, &status);

	if (err && err != -ESRCH)
		return err;
	if (err || status.state == 'Z' || status.state == 'X')
		return false;
	process->thread = thread;
	if (status.state == 'T')
		process->state = OS_PROCESS_STOPPED;
	else if (status.state == 't')
		process->state = OS_PROCESS_TRACED;
	return true;
}

int os_process_query(uint32_t pid, struct os_process *process)
{
	struct thread_status status;
	int result = read_status(pid, pid, &status);

	if (result)
		return result;
	if (!status.is_ours)
		return -EPERM;
	*process = (struct os_process){ .pid = pid, .own_pid = status.own_pid };
	memcpy(process->name, status.name, sizeof(process->name));
	result = list_threads(pid, take_if_alive, process);
	if (result < 0)
		return result;
	return result ? 0 : -ESRCH;
}

static bool names_mailbox(const char *path)
{
	static const char wanted[] = "/memfd:" MAILBOX_NAME " (deleted)";
	char target[sizeof(wanted)];

	return readlink(path, target, sizeof(target)) == sizeof(wanted) - 1 &&
	       memcmp(target, wanted, sizeof(wanted) - 1) == 0;
}

/*
 * The process may give the number to another file at any time, and we must not open that one, let
 * alone write to it. So the file is first held without being opened, and checked.
 */
static int open_mailbox(const char *path)
{
	int held = DESCRIPTOR_OPEN(open(path, O_PATH | O_CLOEXEC)), fd = -ENOENT;
	char own_path[PATH_SIZE];
	struct stat status;

	if (held < 0)
		return held;
	snprintf(own_path, sizeof(own_path), "/proc/thread-self/fd/%d", held);
	if (names_mailbox(own_path) && !fstat(held, &status) && S_ISREG(status.st_mode) &&
	    status.st_uid == geteuid())
		fd = DESCRIPTOR_OPEN(open(own_path, O_RDWR | O_NONBLOCK | O_CLOEXEC));
	descriptor_close(&held);
	return fd;
}

struct search {
	char folder[PATH_SIZE];
	int (*found)(void *context, os_handle file);
	void *context;
};

static int offer_if_mailbox(void *context, uint32_t number)
{
	const struct search *search = context;
	char path[PATH_SIZE + 16];
	int fd;

	snprintf(path, sizeof(path), "%s/%u", search->folder, number);
	errno = 0;
	if (!names_mailbox(path))
		return errno == EACCES ? -EACCES : 0;
	fd = open_mailbox(path);
	if (fd == -ENOENT || fd == -ESRCH)
		return 0;
	return fd < 0 ? fd : search->found(search->context, fd);
}

int os_process_find_mailboxes(const struct os_process *process,
			      int (*found)(void *context, os_handle file), void *context)
{
	struct search search = { .found = found, .context = context };

	snprintf(search.folder, sizeof(search.folder), "/proc/%u/task/%u/fd", process->pid,
		 process->thread);
	return list_numbers(search.folder, offer_if_mailbox, &search);
}

/* A first thread has its program's name, and the command softrnic has the same as our threads. */
static int is_library_thread(void *context, uint32_t thread)
{
	const uint32_t *pid = context;
	struct thread_status status;

	return thread != *pid && !read_status(*pid, thread, &status) &&
	       strcmp(status.name, LIBRARY_THREAD_NAME) == 0;
}

bool os_process_uses_library(const struct os_process *process)
{
	uint32_t pid = process->pid;

	return list_threads(pid, is_library_thread, &pid) > 0;
}
