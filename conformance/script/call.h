/* SPDX-License-Identifier: BSD-2-Clause */
/* What a command sees of the statement that is running. Like the trial, that is implicit. */
#ifndef CONFORM_SCRIPT_CALL_H
#define CONFORM_SCRIPT_CALL_H

#include "objects.h"

const struct argument *argument_of(const struct statement *s, const char *name);
void check_range(const struct param *param, struct value value);

const struct statement *running(void);
int variant(void);
bool given(const char *name);
/* These return an argument. One that is not given is zero, NULL or `otherwise`. */
struct value value_arg(const char *name);
uint64_t number_arg(const char *name, uint64_t otherwise);
bool flag_arg(const char *name);
void *object_arg(const char *name);

/* Returns the connection that `on=` names, or else the latest. */
struct peer *peer_arg(void);
/* Makes this connection the statement's result, and the latest. */
struct peer *return_connection(struct conn *c);
void return_object(void *object);
void return_value(struct value value);

/* Returns the bytes that `data=` gives, or else `len=` of them from pattern_arg(). */
struct value payload_arg(size_t usual_len);
/* Returns bytes that are never zero. They depend on `seed=`, or else differ from call to call. */
uint8_t *pattern_arg(size_t len);
/* Returns `at=`, having checked that the region has `len` bytes from there on. */
size_t place_arg(const struct area *area, size_t len);
/* Returns the Request that `for=` names, having checked its opcode, or NULL. */
const struct exchanged *request_arg(enum opcode opcode);

/* Stores each of these fields that the statement gives. */
void set_fields(void *object, const struct param *fields);
/* Each of these fields that the statement gives must have that value. */
void expect_fields(const char *check, const void *object, const struct param *fields);
void expect_field(const char *check, const char *name, uint64_t got, uint64_t expected);

/* Returns the index of `word` in a list that ends with NULL. Any other word is an error. */
size_t choice_of(const char *word, const char *const *choices);

#endif
