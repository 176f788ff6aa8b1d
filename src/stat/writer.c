/* SPDX-License-Identifier: BSD-2-Clause */
#include "stat/writer.h"

#include <string.h>

void writer_flush(struct writer *writer)
{
	os_mailbox_write(writer->mailbox, writer->buffer, writer->length);
	writer->length = 0;
}

static void put(struct writer *writer, char c)
{
	if (writer->length == sizeof(writer->buffer))
		writer_flush(writer);
	writer->buffer[writer->length++] = c;
}

/* @word is one of our own, and short. */
static void put_word(struct writer *writer, const char *word)
{
	size_t length = strlen(word);

	if (length > sizeof(writer->buffer) - writer->length)
		writer_flush(writer);
	memcpy(writer->buffer + writer->length, word, length);
	writer->length += length;
}

static void begin_value(struct writer *writer, const char *key)
{
	if (writer->needs_comma)
		put(writer, ',');
	writer->needs_comma = true;
	if (!key)
		return;
	put(writer, '"');
	put_word(writer, key);
	put_word(writer, "\":");
}

void write_open(struct writer *writer, const char *key, char bracket)
{
	begin_value(writer, key);
	put(writer, bracket);
	writer->needs_comma = false;
}

void write_close(struct writer *writer, char bracket)
{
	put(writer, bracket);
	writer->needs_comma = true;
}

/* The device is locked meanwhile, and snprintf() would take several times as long. */
void write_number(struct writer *writer, const char *key, uint64_t number)
{
	char digits[21] = "", *first = digits + sizeof(digits) - 1;

	do
		*--first = (char)('0' + number % 10);
	while (number /= 10);
	begin_value(writer, key);
	put_word(writer, first);
}

void write_number_if_any(struct writer *writer, const char *key, uint64_t number)
{
	if (number)
		write_number(writer, key, number);
	else
		write_text(writer, key, NULL);
}

void write_bool(struct writer *writer, const char *key, bool value)
{
	begin_value(writer, key);
	put_word(writer, value ? "true" : "false");
}

void write_text(struct writer *writer, const char *key, const char *text)
{
	begin_value(writer, key);
	if (!text) {
		put_word(writer, "null");
		return;
	}
	put(writer, '"');
	while (*text) {
		if (text[0] == '0' && text[1] == 'x') {
			text += 2 + strspn(text + 2, "0123456789abcdefABCDEF");
			put_word(writer, "(hidden)");
			continue;
		}
		if (*text == '"' || *text == '\\')
			put(writer, '\\');
		put(writer, printable(*text++));
	}
	put(writer, '"');
}

void write_address(struct writer *writer, const char *key, const union os_address *address)
{
	bool is_known = address && os_address_family(address);
	char text[64];

	if (is_known)
		os_address_describe(address, &(struct text){ text, sizeof(text), 0 });
	write_text(writer, key, is_known ? text : NULL);
}
