/* SPDX-License-Identifier: BSD-2-Clause */
/* Flags and help for the subcommands. A subcommand's argv[0] is its own name. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include <softrnic/settings.h>

#include "util/macros.h"

enum cli_exit {
	CLI_OK = 0,
	CLI_FAILED = 1,
	CLI_USAGE = 2,
};

/* One of @on, @text and @number says where the value goes. What is there is the default. */
struct cli_flag {
	const char *name;
	char letter;
	const char *argument; /* for the help; NULL for a switch */
	const char *help;
	bool *on;
	const char **text;
	uint64_t *number; /* decimal, with an optional K, M or G for powers of 1024 */
	uint64_t least, most;
};

struct cli_syntax {
	const char *operands; /* for the usage line, such as "HOST" */
	const char *about;
	const struct cli_flag *flags; /* ends with an entry that has no name */
	int least_operands, most_operands;
	/* The first operand ends the flags, and any number may follow it. */
	bool takes_command;
	/*
	 * Takes the library's settings as flags too. Each one given is checked and exported as its
	 * SOFTRNIC_* variable, so it reaches rnic_open_device(NULL, ...) and any child process.
	 */
	bool takes_settings;
};

/* Returns the operands, ending in NULL. Exits by itself after --help, and on wrong usage. */
char **cli_parse(const struct cli_syntax *syntax, int argc, char **argv);

/* Each prints "softrnic COMMAND: message" on stderr, and returns its exit status. */
int cli_fail(const char *format, ...) PRINTF_LIKE(1, 2);
int cli_misuse(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
