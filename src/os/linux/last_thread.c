/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Linux does not tell a thread that the others have gone. So some of the program's threads serve
 * as witnesses, whose end a key's destructor reports: the one that loads the library, which is
 * nearly always the main thread, and each that starts a thread of ours. While a witness lives there
 * is nothing to do. After the last, a watcher looks at intervals, and calls exit() as the C library
 * would have.
 */
#include "os/linux/last_thread.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/call.h"
#include "os/descriptors.h"
#include "os/linux/descriptor.h"

#define TASKS "/proc/self/task"
#define WATCHER_NAME LIBRARY_THREAD_NAME "-exit"
#define LONGEST_PAUSE_US 64000

static pthread_key_t witness_key;
static bool has_key;

/* The lock guards the four variables below it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned int witnesses, library_threads;
static bool watching;
static sigset_t programs_mask; /* This is the mask that the last witness had. */

static void take_lock(void)
{
	os_call_begin(true);
	pthread_mutex_lock(&lock);
}

static void release_lock(void)
{
	pthread_mutex_unlock(&lock);
	os_call_end();
}

/* The line begins "TID (NAME) STATE". A thread that cannot be read counts as the program's. */
static bool keeps_process_alive(long tid)
{
	char path[64], line[128], *name = NULL, *end = NULL;
	FILE *file;

	snprintf(path, sizeof(path), TASKS "/%ld/stat", tid);
	file = descriptor_open_stdio(path);
	if (!file)
		return true;
	if (fgets(line, sizeof(line), file)) {
		name = strchr(line, '(');
		end = strrchr(line, ')');
	}
	descriptor_close_stdio(file);
	if (!name || !end)
		return true;
	name++;
	*end = '\0';
	/* Each copy of the library may have a watcher, and only one of them may call exit(). */
	if (!strcmp(name, WATCHER_NAME))
		return tid < syscall(SYS_gettid);
	/* The main thread stays as a zombie, and io_uring's workers are the kernel's. */
	return end[2] != 'Z' && strcmp(name, LIBRARY_THREAD_NAME) != 0 &&
	       strncmp(name, "iou-", strlen("iou-")) != 0;
}

/* Returns whether the program has a thread, or may have. If it finds one, it sets *@found. */
static bool program_lives(long *found)
{
	DIR *folder = opendir(TASKS);
	const struct dirent *entry;
	nlink_t others = 0;
	struct stat status;

	*found = 0;
	if (!folder)
		return true;
	while (!*found && (entry = readdir(folder))) {
		long tid = strtol(entry->d_name, NULL, 10);

		if (tid && keeps_process_alive(tid))
			*found = tid;
		others++;
	}
	closedir(folder);
	/*
	 * A listing can miss a thread that starts meanwhile. The folder's count of links is its
	 * count of entries, so the two differ if that has happened.
	 */
	return *found || stat(TASKS, &status) || status.st_nlink != others;
}

/*
 * While the thread that was found last time lives, no listing is needed. Its name is read again,
 * since it may be one of ours that had yet to set it.
 */
static bool look_for_survivor(long *survivor)
{
	/* The program's close() must not meet the descriptors that this opens. */
	bool locked = os_descriptors_lock();
	bool lives = *survivor && !syscall(SYS_tgkill, getpid(), *survivor, 0) &&
		     keeps_process_alive(*survivor);

	lives = lives || program_lives(survivor);
	if (locked)
		os_descriptors_unlock();
	return lives;
}

static bool watch_goes_on(sigset_t *mask)
{
	bool goes_on;

	take_lock();
	watching = goes_on = library_threads && !witnesses;
	*mask = programs_mask;
	release_lock();
	return goes_on;
}

static void *watch(void *unused)
{
	useconds_t pause_us = 1000;
	long survivor = 0;
	sigset_t mask;

	pthread_setname_np(pthread_self(), WATCHER_NAME);
	while (watch_goes_on(&mask)) {
		if (!look_for_survivor(&survivor)) {
			pthread_sigmask(SIG_SETMASK, &mask, NULL);
			exit(0);
		}
		/* With no /proc the end cannot be seen, but a signal can still bring it about. */
		if (!survivor && access(TASKS, F_OK) && errno == ENOENT)
			pthread_sigmask(SIG_SETMASK, &mask, NULL);
		usleep(pause_us);
		if (pause_us < LONGEST_PAUSE_US)
			pause_us *= 2;
	}
	/* If this thread is the last, the C library runs the program's exit handlers on it. */
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	return NULL;
}

static void witness_ends(void *unused)
{
	pthread_t watcher;
	sigset_t mask;

	pthread_sigmask(SIG_BLOCK, NULL, &mask);
	take_lock();
	programs_mask = mask;
	/* The watcher inherits the mask of this call, so it takes none of the program's signals. */
	if (!--witnesses && library_threads && !watching) {
		watching = !pthread_create(&watcher, NULL, watch, NULL);
		if (watching)
			pthread_detach(watcher);
	}
	release_lock();
}

static void become_witness(void)
{
	if (has_key && !pthread_getspecific(witness_key) &&
	    !pthread_setspecific(witness_key, &witnesses))
		witnesses++;
}

static void start_afresh_in_child(void)
{
	pthread_mutex_init(&lock, NULL);
	witnesses = pthread_getspecific(witness_key) ? 1 : 0;
	library_threads = 0;
	watching = false;
	become_witness();
}

/* The priority puts this before the constructors of a program that is linked statically. */
__attribute__((constructor(101))) static void find_first_witness(void)
{
	has_key = !pthread_key_create(&witness_key, witness_ends) &&
		  !pthread_atfork(NULL, NULL, start_afresh_in_child);
	become_witness();
}

void last_thread_note_start(void)
{
	take_lock();
	library_threads++;
	become_witness();
	release_lock();
}

void last_thread_note_join(void)
{
	take_lock();
	library_threads--;
	release_lock();
}
