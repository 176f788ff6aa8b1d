/* SPDX-License-Identifier: BSD-2-Clause */
/* The page: the files in page/, with the records inside as JSON. */
#ifndef DECODE_HTML_H
#define DECODE_HTML_H

#include <stdio.h>

#include "decode/report.h"

/* A browser copes with this many. */
#define HTML_RECORDS_MAX 50000

/* Starts as zeros but for @out. */
struct html {
	FILE *out;
	uint64_t records; /* offered, which may be more than were written */
	size_t bytes_shown;
};

void html_begin(struct html *html, const char *title);
void html_write_record(struct html *html, const struct record *record);

/* @notes are what the user was told about the capture, one a line. */
void html_end(struct html *html, const struct report *report, const char *notes);

#endif
