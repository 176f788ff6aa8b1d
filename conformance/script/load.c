/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the user's scripts, checks them, and makes a case of each. */
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "../tester/text_file.h"
#include "language.h"
#include "scripts.h"

#define EXTENSION ".script"

/* These last as long as the process. */
static struct loaded {
	struct test_case test;
	const char *path, *source;
	struct loaded *next;
} * all_loaded;

static bool complain(const char *problem)
{
	fprintf(stderr, "softrnic conform: %s\n", problem);
	return false;
}

static void run_loaded(void)
{
	const struct loaded *script = (const struct loaded *)trial_case();

	script_run(script->path, script->source);
}

static bool has_extension(const char *name)
{
	size_t len = strlen(name);

	return len > strlen(EXTENSION) && !strcasecmp(name + len - strlen(EXTENSION), EXTENSION);
}

/* A case's id must fit in a pattern, and in a line of a file of known deviations. */
static const char *case_name(const char *path)
{
	const char *base = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	size_t len = strlen(base) - (has_extension(base) ? strlen(EXTENSION) : 0);
	char *name = trial_alloc(len + 1);

	for (size_t i = 0; i < len; i++)
		name[i] = strchr(" ,#*?[\\", base[i]) || iscntrl((unsigned char)base[i]) ? '-'
											 : base[i];
	return valid_utf8(name);
}

static const char *kept(const char *string)
{
	return or_exit(strdup(string));
}

static bool add_file(const char *path)
{
	const char *name = case_name(path), *problem;
	struct loaded *loaded;
	struct script script;
	char *source;

	problem = text_file_read(path, &source);
	if (problem)
		return complain(text("%s: %s", path, problem));
	problem = script_parse(&script, path, source);
	if (problem)
		return complain(problem);
	for (loaded = all_loaded; loaded; loaded = loaded->next)
		if (!strcmp(loaded->test.name, name))
			return complain(text("%s: %s is the case %s/%s already", path, loaded->path,
					     SCRIPT_SECTION, name));
	loaded = or_exit(malloc(sizeof(*loaded)));
	*loaded = (struct loaded){
		.test = { .section = kept(script.section ? script.section : SCRIPT_SECTION),
			  .name = kept(name),
			  .level = script.level,
			  .requirement = kept(
				  valid_utf8(script.about ? script.about
							  : text("The script %s holds.", path))),
			  .run = run_loaded },
		.path = kept(path),
		.source = kept(source),
		.next = all_loaded,
	};
	all_loaded = loaded;
	catalog_add(&loaded->test);
	return true;
}

/* Editors and macOS leave hidden files with the same extension. */
static int is_script_file(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && has_extension(entry->d_name);
}

bool scripts_add(const char *path)
{
	struct dirent **entries = NULL;
	int count = scandir(path, &entries, is_script_file, versionsort);
	bool good = true;

	if (count < 0)
		good = errno == ENOTDIR ? add_file(path)
					: complain(text("%s: %s", path, strerror(errno)));
	if (!count)
		good = complain(text("%s: no file in it ends in %s", path, EXTENSION));
	for (int i = 0; i < count; i++) {
		good &= add_file(text("%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/",
				      entries[i]->d_name));
		free(entries[i]);
	}
	free(entries);
	trial_end();
	return good;
}
