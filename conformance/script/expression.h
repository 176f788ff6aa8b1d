/* SPDX-License-Identifier: BSD-2-Clause */
/* Reading and evaluating expressions: numbers, bytes, variables, properties and C's operators. */
#ifndef CONFORM_SCRIPT_EXPRESSION_H
#define CONFORM_SCRIPT_EXPRESSION_H

#include "language.h"

/* How far a line has been read, and which variables it can see. */
struct cursor {
	const char *at;
	struct variable *variables;
};

size_t blanks_length(const char *at);
/* Skips blanks, and returns whether only a comment is left. */
bool at_end(struct cursor *line);
/* Returns, in words, what comes next. */
const char *next_text(struct cursor *line);
/* Returns the length of the variable's name that begins here, or 0. */
size_t name_length(const char *at);
struct variable *find_variable(const struct cursor *line, const char *name, size_t len);

const struct expression *read_expression(struct cursor *line);
/* An expression with no variable in it has been evaluated already. */
bool is_constant(const struct expression *e);
struct value evaluate(const struct expression *e);
/* Returns a comparison with its two sides evaluated, such as "3 == 4", or else the value. */
const char *condition_text(const struct expression *e);

const char *type_text(enum type type);
/* Returns the names in these lists of parameters, with commas. */
const char *names_text(const struct param *const *lists, size_t count);

#endif
