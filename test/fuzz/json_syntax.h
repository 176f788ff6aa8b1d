/* SPDX-License-Identifier: BSD-2-Clause */
/* A strict reader of JSON that keeps nothing. It takes neither '<' nor anything beyond ASCII. */
#ifndef FUZZ_JSON_SYNTAX_H
#define FUZZ_JSON_SYNTAX_H

/* Returns what follows the value at the start of @text, or NULL if there is none. */
const char *skip_json(const char *text);

#endif
