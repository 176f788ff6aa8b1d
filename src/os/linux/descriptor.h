/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The library shares the table of descriptors with the program. Every descriptor that it opens,
 * takes over or closes passes through these functions, so a rule about them has one home.
 *
 * A private descriptor is one that the program never sees. A shown one is a channel's, for the
 * program's event loop. The program may close either behind our back and use the number again.
 *
 *   descriptor.c       knows which numbers are still the library's
 *   descriptor_lock.c  keeps the threads that change that apart
 *   descriptor_high.c  finds private descriptors their numbers
 */
#ifndef OS_LINUX_DESCRIPTOR_H
#define OS_LINUX_DESCRIPTOR_H

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

/* descriptor.c */

/* Records @fd, which is new, as private or as @shown. Returns its number, or a negative errno. */
int descriptor_record(int fd, bool shown);
/* Records a descriptor that the program hands over, which keeps its number. */
void descriptor_adopt(int fd);
/* Gives the new descriptor @fd the free @number, as a shown one. Returns that, or an errno. */
int descriptor_show_at(int fd, int number);
/* Returns whether the number @fd still names what the library opened. It makes a system call. */
bool descriptor_is_ours(int fd);
/* Returns whether an earlier descriptor of the library's still lays claim to the number @fd. */
bool descriptor_is_claimed(int fd);

/* Closes *@fd if it is still ours, and sets it to -1 so that it is never closed twice. */
void descriptor_close(int *fd);

/* Opens @path for reading through stdio, or returns NULL. */
FILE *descriptor_open_stdio(const char *path);
/* Closes what descriptor_open_stdio() has opened. */
void descriptor_close_stdio(FILE *file);

/* descriptor_lock.c */

/* The lock does nothing until this is called, since only high descriptors need it. */
void descriptor_enable_lock(void);
/* Returns whether os_descriptors_keep_high() has been called, here or before a fork. */
bool descriptors_are_high(void);
/* Does as os_descriptors_lock(), but also in a forked child that has opened nothing yet. */
bool descriptor_lock(void);
/* Returns the process's id if the calling thread holds the lock, and otherwise 0. */
pid_t descriptor_lock_holder(void);

/* descriptor_high.c */

/*
 * Makes the @call, which opens a descriptor or sets errno. Its value is a private descriptor or a
 * negative errno. The call is not made if the descriptor could not be kept.
 */
#define DESCRIPTOR_OPEN(call) (descriptor_make_room() ? descriptor_place(call) : -EMFILE)
bool descriptor_make_room(void);
int descriptor_place(int result);

/*
 * Calls @use with one number free, even at the hard limit. It has to close what it opens. Returns
 * false, without calling it, unless descriptors are kept high.
 */
bool descriptor_lend_spare(void (*use)(int argument), int argument);

#endif
