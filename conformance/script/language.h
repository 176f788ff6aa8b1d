/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The parts of the script language that docs/conformance-scripts.md describes.
 *
 * A statement is `[NAME =] COMMAND ARGUMENT...`. Each command is a row of a table that gives its
 * parameters and their types, so the parser finds most mistakes before a device is touched. All
 * memory comes from the trial, and so a script is kept as text and parsed anew for each run.
 */
#ifndef CONFORM_SCRIPT_LANGUAGE_H
#define CONFORM_SCRIPT_LANGUAGE_H

#include "../tester/trial.h"

enum type {
	NOTHING,
	NUMBER,
	BYTES,
	WORD, /* a parameter that reads its own syntax */
	DEVICE,
	CONNECTION,
	REGION,
	WORK,
	FRAME,
	MESSAGE,
	TYPES
};

struct value {
	uint64_t number;
	const uint8_t *bytes;
	size_t len;
	void *object;
};

/* A parameter of a command, or a property of an object. A list of them ends with one unnamed. */
struct param {
	const char *name;
	enum type type;
	bool positional, optional;
	uint64_t least, most; /* a number of at most 1 is a flag: its bare name sets it */
	/* This reads a WORD, and calls script_error() if it is wrong. */
	struct value (*read)(const char *word);
	/* A field is these bits of a struct. Any other property has a function that gets it. */
	size_t offset, size;
	unsigned int shift;
	struct value (*get)(const void *object);
};

#define FLAG(name)                      \
	{                               \
		name, NUMBER, .most = 1 \
	}
#define UP_TO(name, limit)                    \
	{                                     \
		name, NUMBER, .most = (limit) \
	}
#define FIELD_OF(owner, name, member, limit, first_bit)                                  \
	{                                                                                \
		name, NUMBER, .most = (limit), .offset = offsetof(owner, member),        \
			      .size = sizeof(((owner *)0)->member), .shift = (first_bit) \
	}
#define PARAMS(...) ((const struct param[]){ __VA_ARGS__, { 0 } })
#define POSITIONAL(name, type, limit)                           \
	{                                                       \
		name, type, .most = (limit), .positional = true \
	}
#define A_REGION POSITIONAL("a region", REGION, 0)
#define THE_BYTES POSITIONAL("the bytes", BYTES, 0)

enum {
	PARAM_LISTS = 6,
	MAX_BYTES = 16 << 20,
	HOUR_MS = 3600000
};

struct command {
	const char *name; /* one word, or two */
	void (*run)(void);
	enum type result;
	bool on_connection; /* it takes `on=`, and otherwise uses the latest connection */
	int variant;	    /* tells commands apart that share `run` */
	const struct param *params[PARAM_LISTS];
};

/* Each file of commands has one of these lists, which ends with a command that has no name. */
extern const struct command general_commands[], startup_commands[], memory_commands[],
	work_commands[], transmit_commands[], receive_commands[], segment_commands[];
/* This is the command of `NAME = VALUE`, which has no word of its own. */
extern const struct command assignment;

/* These commands shape the script, so the parser or the run loop acts on them. */
enum structure {
	ABOUT = 1,
	RFC,
	VERSION,
	REPEAT,
	END
};

struct variable {
	struct variable *next;
	const char *name;
	enum type type;
	struct value value;
};

struct expression {
	enum type type;
	struct value constant;
	const struct variable *variable;
	const struct param *property; /* of `left` */
	const struct operation *operation;
	const struct expression *left, *right;
};

struct argument {
	struct argument *next;
	const struct param *param;
	const struct expression *expression;
	struct value value; /* while its statement runs */
};

struct statement {
	struct statement *next;
	struct statement *partner; /* a `repeat` and its `end` point to each other */
	unsigned int line;
	const struct command *command;
	struct argument *arguments;
	struct variable *result;
	uint64_t round, rounds; /* of a `repeat` that is running */
};

struct script {
	const char *path;
	const char *about, *section; /* NULL unless the script gives them */
	enum level level;
	struct statement *first;
};

/* Returns NULL, or the first mistake as "PATH:LINE: what is wrong". */
const char *script_parse(struct script *script, const char *path, const char *source);
/* Parses and runs a script as the body of a trial. */
void script_run(const char *path, const char *source);
/* Reports a mistake in the current line. It ends the parsing, or else the trial. */
FORMATS(1) _Noreturn void script_error(const char *format, ...);
/* Returns zeroed bytes. A script may use only so many, since its trial frees none. */
uint8_t *script_bytes(size_t len);

#endif
