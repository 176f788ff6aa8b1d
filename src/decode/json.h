/* SPDX-License-Identifier: BSD-2-Clause */
/* The output for programs: one object a line. It is also the data of the page. */
#ifndef DECODE_JSON_H
#define DECODE_JSON_H

#include <stdio.h>

#include "decode/fields.h"
#include "decode/report.h"

void json_write_record(FILE *out, const struct record *record, bool with_fields);
void json_write_summary(FILE *out, const struct report *report);

/* Writes a JSON string, escaped so that it is safe in a terminal and in an HTML script element. */
void json_string(FILE *out, const char *text);
void json_hex(FILE *out, const uint8_t *bytes, size_t length);

/* These start an object, and leave it open for more members. */
void json_open_record(FILE *out, const struct record *record);
void json_open_field_type(FILE *out, const struct field_type *type);

#endif
