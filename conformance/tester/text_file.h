/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the files that users bring. All that these calls return lasts as long as the trial. */
#ifndef CONFORM_TEXT_FILE_H
#define CONFORM_TEXT_FILE_H

#include <stddef.h>

/* Returns the bytes with a NUL behind them, or NULL with errno set. Above `limit` that is EFBIG. */
char *file_read(const char *path, size_t limit, size_t *len);
/*
 * Reads a text as any editor saves it. UTF-16 becomes UTF-8, a byte order mark goes, and each CR or
 * CR LF becomes LF. Returns NULL, or what is wrong.
 */
const char *text_file_read(const char *path, char **contents);
/* Returns the length of the no-break space or other such blank that begins here, or 0. */
size_t odd_blank_length(const char *at);
/* Returns the text with U+FFFD in place of each byte that is not part of a UTF-8 character. */
const char *valid_utf8(const char *value);

#endif
