/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes the HTML page, which is the files in page/ with the records inside as JSON. */
#ifndef DECODE_HTML_H
#define DECODE_HTML_H

#include <stdio.h>

#include "decode/report.h"

/* The page holds no more records than this, so that a browser can still show it. */
#define HTML_RECORDS_MAX 50000

/* The caller sets @out, and zeroes the rest. */
struct html {
	FILE *out;
	uint64_t records; /* the records offered, which may be more than were written */
	size_t bytes_shown;
};

void html_begin(struct html *html, const char *title);
void html_write_record(struct html *html, const struct record *record);

/* Finishes the page. @notes are what the user was told about the capture, one a line. */
void html_end(struct html *html, const struct report *report, const char *notes);

#endif
