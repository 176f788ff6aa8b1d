/* SPDX-License-Identifier: BSD-2-Clause */
/* The file of known deviations: "CASE CHECK" on each line, both globs, with # comments. */
#ifndef CONFORM_KNOWN_H
#define CONFORM_KNOWN_H

#include "catalog.h"

struct known {
	struct known *next;
	char *cases, *check;
	unsigned int line;
	bool ran, seen;
};

/* Loads the file. If something is wrong with it, this says what on stderr and returns false. */
bool known_load(const char *path, struct known **list);
/* Marks the findings that the list names. */
void known_apply(struct known *list, struct outcome *outcome);
void known_free(struct known *list);

#endif
