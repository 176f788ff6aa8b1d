/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The library shares the table of descriptors with the program. Every descriptor that it opens,
 * takes over or closes passes through these functions, so a rule about them has one home.
 */
#ifndef OS_LINUX_DESCRIPTOR_H
#define OS_LINUX_DESCRIPTOR_H

#include <stdio.h>

/*
 * Takes the @result of a system call that opens a descriptor. Returns the descriptor that the
 * library is to use, or the call's errno as a negative number.
 */
int descriptor_own(int result);

/* Closes *@fd, unless it is negative, and sets it to -1 so that it is never closed twice. */
void descriptor_close(int *fd);

/* Gives the descriptor @fd the free number @number. Returns that, or a negative errno. */
int descriptor_move(int fd, int number);

/* Opens @path for reading through stdio, or returns NULL. */
FILE *descriptor_open_stdio(const char *path);
/* Closes what descriptor_open_stdio() has opened. */
void descriptor_close_stdio(FILE *file);

#endif
