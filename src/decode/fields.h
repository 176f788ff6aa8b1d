/* SPDX-License-Identifier: BSD-2-Clause */
/* Takes a frame apart for a reader: each field's place, value and meaning. */
#ifndef DECODE_FIELDS_H
#define DECODE_FIELDS_H

#include "decode/glossary.h"
#include "decode/record.h"

#define FIELDS_MAX (FPDU_MARKERS_MAX + 48)

struct field {
	enum field_id id;
	bool quoted;	       /* it is part of a header that a Terminate returns */
	size_t offset, length; /* on the wire, including any marker inside the field */
	char value[PREVIEW_MAX + 32];
};

struct fields {
	size_t count;
	struct field list[FIELDS_MAX];
};

/* Lists the record's fields in wire order. Fields that were not captured are left out. */
void fields_list(const struct record *record, struct fields *fields);

#endif
