/* SPDX-License-Identifier: BSD-2-Clause */
#include "cli/options.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HELP_COLUMN 30

static const char *command = "";

static void complain(const char *format, va_list args)
{
	fflush(stdout);
	fprintf(stderr, "softrnic %s: ", command);
	vfprintf(stderr, format, args);
	fputc('\n', stderr);
}

int cli_fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	complain(format, args);
	va_end(args);
	return CLI_FAILED;
}

int cli_misuse(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	complain(format, args);
	va_end(args);
	fprintf(stderr, "Try 'softrnic %s --help'.\n", command);
	return CLI_USAGE;
}

static char setting_letter(const struct rnic_setting_info *setting)
{
	return strcmp(setting->name, "verbose") == 0 ? 'v' : 0;
}

static void print_flag(char letter, const char *name, const char *argument, const char *help)
{
	int width = letter ? printf("  -%c, --%s", letter, name) : printf("  --%s", name);

	if (argument)
		width += printf(" %s", argument);
	printf("%*s%s", max(HELP_COLUMN - width, 2), "", help);
}

static void print_help(const struct cli_syntax *syntax)
{
	const struct rnic_setting_info *setting;

	printf("Usage: softrnic %s [FLAG...] %s\n\n%s\n\nFlags:\n", command,
	       syntax->operands ? syntax->operands : "", syntax->about);
	for (const struct cli_flag *flag = syntax->flags; flag && flag->name; flag++) {
		print_flag(flag->letter, flag->name, flag->argument, flag->help);
		putchar('\n');
	}
	print_flag('h', "help", NULL, "show this help\n");
	if (!syntax->takes_settings)
		return;
	puts("\nSettings (each is a variable too: --mpa-rev is SOFTRNIC_MPA_REV):");
	for (unsigned int i = 0; (setting = rnic_describe_setting(i)); i++) {
		print_flag(setting_letter(setting), setting->name, setting->argument,
			   setting->help);
		if (setting->argument && *setting->default_value)
			printf(" (default %s)", setting->default_value);
		putchar('\n');
	}
}

static bool parse_number(const char *text, uint64_t *number)
{
	static const char units[] = "KMG";
	const char *unit;
	int shift = 0;
	char *end;

	errno = 0;
	*number = strtoull(text, &end, 10);
	if (!isdigit((unsigned char)*text) || errno)
		return false;
	unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
	if (unit) {
		shift = 10 * (int)(unit - units + 1);
		end++;
	}
	if (*end || *number > UINT64_MAX >> shift)
		return false;
	*number <<= shift;
	return true;
}

static void store_flag(const struct cli_flag *flag, const char *value)
{
	if (flag->each)
		flag->each(value);
	else if (flag->on)
		*flag->on = true;
	else if (flag->text)
		*flag->text = value;
	else if (!parse_number(value, flag->number) || *flag->number < flag->least ||
		 *flag->number > flag->most)
		exit(cli_misuse("--%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'",
				flag->name, flag->least, flag->most, value));
}

/* A wrong SOFTRNIC_* variable is wrong usage, like a wrong flag, so this exits on one. */
static struct rnic_settings *read_variables(void)
{
	struct rnic_settings *settings;

	if (rnic_create_settings(&settings))
		exit(cli_misuse("%s", rnic_last_error()));
	return settings;
}

static void export_setting(const struct rnic_setting_info *setting, const char *value)
{
	struct rnic_settings *settings;
	int err;

	/* The flag overrides the variable, even a wrong one. */
	unsetenv(setting->variable);
	settings = read_variables();
	err = rnic_set_option(settings, setting->name, value);
	rnic_destroy_settings(settings);
	if (err)
		exit(cli_misuse("--%s", rnic_last_error()));
	if (setenv(setting->variable, value, 1))
		exit(cli_fail("cannot set %s: %s", setting->variable, strerror(errno)));
}

/* Adds @value to those of the earlier flags for the same setting. */
static void export_list(const struct rnic_setting_info *setting, const char *value, bool first)
{
	const char *earlier = first ? NULL : getenv(setting->variable);
	char *list;

	if (asprintf(&list, "%s%s%s", earlier ? earlier : "", earlier ? "," : "", value) < 0)
		exit(cli_fail("out of memory"));
	export_setting(setting, list);
	free(list);
}

/* Returns whether @word is "-L", "--NAME" or "--NAME=...". */
static bool names(const char *word, char letter, const char *name)
{
	size_t length = strlen(name);

	if (word[1] != '-')
		return word[1] == letter && !word[2];
	return strncmp(word + 2, name, length) == 0 &&
	       (!word[2 + length] || word[2 + length] == '=');
}

/*
 * Returns the value of the flag at *@words: what follows its "=", or else the next word, which it
 * consumes.
 */
static const char *take_value(char ***words, const char *name)
{
	const char *equals = strchr(**words, '=');

	if (equals)
		return equals + 1;
	if (!*++*words)
		exit(cli_misuse("--%s needs a value", name));
	return **words;
}

/* *@given has a bit for each setting that a flag has named. */
static void take_flag(const struct cli_syntax *syntax, char ***words, uint64_t *given)
{
	const struct rnic_setting_info *setting;
	const char *word = **words;
	bool has_value = strchr(word, '=');

	if (names(word, 'h', "help")) {
		print_help(syntax);
		exit(CLI_OK);
	}
	for (const struct cli_flag *flag = syntax->flags; flag && flag->name; flag++) {
		if (!names(word, flag->letter, flag->name))
			continue;
		if (flag->on && has_value)
			exit(cli_misuse("--%s takes no value", flag->name));
		store_flag(flag, flag->on ? "" : take_value(words, flag->name));
		return;
	}
	for (unsigned int i = 0; syntax->takes_settings && (setting = rnic_describe_setting(i));
	     i++) {
		if (!names(word, setting_letter(setting), setting->name))
			continue;
		if (setting->repeatable)
			export_list(setting, take_value(words, setting->name),
				    !(*given & 1ULL << i));
		else
			export_setting(setting, setting->argument || has_value
							? take_value(words, setting->name)
							: "1");
		*given |= 1ULL << i;
		return;
	}
	exit(cli_misuse("unknown flag %s", word));
}

char **cli_parse(const struct cli_syntax *syntax, int argc, char **argv)
{
	char **operands = argv + 1;
	bool flags_ended = false;
	uint64_t given = 0;
	int count = 0;

	command = argv[0];
	for (char **word = argv + 1; word < argv + argc; word++) {
		if (flags_ended || (*word)[0] != '-' || !(*word)[1]) {
			operands[count++] = *word;
			flags_ended |= syntax->takes_command;
		} else if (strcmp(*word, "--") == 0) {
			flags_ended = true;
		} else {
			take_flag(syntax, &word, &given);
		}
	}
	operands[count] = NULL;
	if (count < syntax->least_operands)
		exit(cli_misuse("%s is missing", syntax->operands));
	if (!syntax->takes_command && count > syntax->most_operands)
		exit(cli_misuse("unexpected argument '%s'", operands[syntax->most_operands]));
	if (syntax->takes_settings)
		rnic_destroy_settings(read_variables());
	return operands;
}
