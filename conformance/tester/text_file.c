/* SPDX-License-Identifier: BSD-2-Clause */
#include "text_file.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "trial.h"

enum {
	LARGEST_TEXT = 1 << 28
};

static const char byte_order_mark[] = u8"\ufeff", replacement[] = u8"\ufffd";

char *file_read(const char *path, size_t limit, size_t *len)
{
	FILE *file = fopen(path, "re"), *copy;
	char block[4096], *gathered, *bytes = NULL;
	size_t total = 0, got;
	int err;

	if (!file)
		return NULL;
	copy = or_exit(open_memstream(&gathered, len));
	for (; total <= limit && (got = fread(block, 1, sizeof(block), file)); total += got)
		fwrite(block, 1, got, copy);
	err = ferror(file) ? errno : total > limit ? EFBIG : 0;
	fclose(file);
	fclose(copy);
	if (!err)
		bytes = memcpy(trial_alloc(*len + 1), or_exit(*len < total ? NULL : gathered),
			       *len);
	free(gathered);
	errno = err;
	return bytes;
}

/* Without a byte order mark the first character tells, because in our files it is ASCII. */
static const char *kind_of_utf16(const char *bytes, size_t len)
{
	if (len < 2)
		return NULL;
	if (!memcmp(bytes, "\xff\xfe", 2) || (bytes[0] && !bytes[1]))
		return "UTF-16LE";
	if (!memcmp(bytes, "\xfe\xff", 2) || (!bytes[0] && bytes[1]))
		return "UTF-16BE";
	return NULL;
}

static bool convert(const char *encoding, char **bytes, size_t *len)
{
	iconv_t converter = iconv_open("UTF-8", encoding);
	size_t room = 2 * *len;
	char *converted = trial_alloc(room + 1), *end = converted;
	bool whole;

	if (converter == (iconv_t)-1)
		return false;
	whole = iconv(converter, bytes, len, &end, &room) != (size_t)-1;
	iconv_close(converter);
	*bytes = converted;
	*len = (size_t)(end - converted);
	return whole;
}

const char *text_file_read(const char *path, char **contents)
{
	size_t len;
	char *from = file_read(path, LARGEST_TEXT, &len), *to;
	const char *encoding;

	if (!from)
		return strerror(errno);
	encoding = kind_of_utf16(from, len);
	if ((encoding && !convert(encoding, &from, &len)) || strlen(from) != len)
		return "this is not a text in UTF-8 or UTF-16";
	if (!strncmp(from, byte_order_mark, strlen(byte_order_mark)))
		from += strlen(byte_order_mark);
	for (*contents = to = from; *from; from++)
		if (*from != '\r')
			*to++ = *from;
		else if (from[1] != '\n')
			*to++ = '\n';
	*to = '\0';
	return NULL;
}

/* Text that was pasted from a web page or a word processor has these between its words. */
size_t odd_blank_length(const char *at)
{
	static const char *const blanks[] = {
		u8"\u00a0", u8"\u2002", u8"\u2003", u8"\u2007", u8"\u2009", u8"\u200b",
		u8"\u202f", u8"\u3000", u8"\ufeff", "\xa0" /* the no-break space of Latin-1 */
	};

	for (size_t i = 0; i < LENGTH_OF(blanks); i++)
		if (!strncmp(at, blanks[i], strlen(blanks[i])))
			return strlen(blanks[i]);
	return 0;
}

/* Returns the length of the character, or 0 if it is not as RFC 3629 section 4 demands. */
static size_t character_length(const unsigned char *at)
{
	size_t len = *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : 2;
	unsigned int least = *at == 0xe0 ? 0xa0 : *at == 0xf0 ? 0x90 : 0x80;
	unsigned int most = *at == 0xed ? 0x9f : *at == 0xf4 ? 0x8f : 0xbf;

	if (*at < 0x80)
		return 1;
	if (*at < 0xc2 || *at > 0xf4 || at[1] < least || at[1] > most)
		return 0;
	for (size_t i = 2; i < len; i++)
		if ((at[i] & 0xc0) != 0x80)
			return 0;
	return len;
}

const char *valid_utf8(const char *value)
{
	char *valid = trial_alloc(strlen(value) * strlen(replacement) + 1), *end = valid;

	while (*value) {
		size_t len = character_length((const unsigned char *)value);

		end = len ? mempcpy(end, value, len) : stpcpy(end, replacement);
		value += len ? len : 1;
	}
	return valid;
}
