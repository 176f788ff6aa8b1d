/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes JSON to a mailbox as it goes, on one line of printable ASCII, and allocates nothing. */
#ifndef STAT_WRITER_H
#define STAT_WRITER_H

#include "os/address.h"
#include "os/mailbox.h"

struct writer {
	struct os_mailbox *mailbox;
	bool needs_comma;
	size_t length;
	char buffer[16384];
};

static inline char printable(char c)
{
	if (c < ' ' || c > '~')
		return '?';
	return c;
}

/* Each of these adds a member to an object, or with no @key an element to an array. */

/* Begins an object or an array, as @bracket says. */
void write_open(struct writer *writer, const char *key, char bracket);
void write_number(struct writer *writer, const char *key, uint64_t number);
void write_bool(struct writer *writer, const char *key, bool value);
/* NULL gives null. Every number that begins with 0x is left out, as STags and addresses do. */
void write_text(struct writer *writer, const char *key, const char *text);
/* NULL, or no address, gives null. */
void write_address(struct writer *writer, const char *key, const union os_address *address);
/* 0 gives null. */
void write_number_if_any(struct writer *writer, const char *key, uint64_t number);

void write_close(struct writer *writer, char bracket);
/* Gives the mailbox what is still in the buffer. */
void writer_flush(struct writer *writer);

#endif
