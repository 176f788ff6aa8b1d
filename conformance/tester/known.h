/* SPDX-License-Identifier: BSD-2-Clause */
/* The file of known deviations: "CASE CHECK" on each line, both globs, with # comments. */
#ifndef CONFORM_KNOWN_H
#define CONFORM_KNOWN_H

#include "catalog.h"

struct known {
	struct known *next;
	char *cases, *check;
	char *comment; /* NULL if the line has none */
	char *doubt;   /* NULL unless the line names a check that the tester does not have */
	unsigned int line;
	bool ran, seen;
};

/* The names of all checks, and then NULL. gather_checks.py takes them from the sources. */
extern const char *const check_names[];

/* Loads the file. If something is wrong with it, this says what on stderr and returns false. */
bool known_load(const char *path, struct known **list);
/* Marks the findings that the list names. They then point to its comments. */
void known_apply(struct known *list, struct outcome *outcome);
void known_free(struct known *list);

#endif
