/* SPDX-License-Identifier: BSD-2-Clause */
/* A process ends when its last thread does, and the library's threads must not prevent that. */
#ifndef OS_LINUX_LAST_THREAD_H
#define OS_LINUX_LAST_THREAD_H

/* The library's threads are known by this name, even those of another copy of the library. */
#define LIBRARY_THREAD_NAME "softrnic"

/* A thread of the program's calls these when it has started, or joined, one of the library's. */
void last_thread_note_start(void);
void last_thread_note_join(void);

#endif
