/* SPDX-License-Identifier: BSD-2-Clause */
#include "known.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char blanks[] = " \t\r\n";

static bool names_a_case(const char *glob, const struct selection *all)
{
	for (size_t i = 0; i < all->count; i++)
		if (!fnmatch(glob, all->outcomes[i].id, 0))
			return true;
	return false;
}

/* Returns NULL, or what is wrong with the line. */
static const char *add_line(char *line, unsigned int number, const struct selection *all,
			    struct known **list)
{
	char *rest, *cases, *check;

	line[strcspn(line, "#")] = '\0';
	cases = strtok_r(line, blanks, &rest);
	if (!cases)
		return NULL;
	check = strtok_r(NULL, blanks, &rest);
	if (!check || strtok_r(NULL, blanks, &rest))
		return "expected a case and a check, such as \"5044/4.1/* fpdu.pad\"";
	if (!strcmp(cases, "version"))
		return strcmp(check, "1") ? "this version of the format is not known" : NULL;
	if (!names_a_case(cases, all))
		return "no case has such an id; give a whole one, or a glob such as \"5044/4.1/*\"";
	while (*list)
		list = &(*list)->next;
	*list = or_exit(calloc(1, sizeof(**list)));
	(*list)->cases = or_exit(strdup(cases));
	(*list)->check = or_exit(strdup(check));
	(*list)->line = number;
	return NULL;
}

bool known_load(const char *path, struct known **list)
{
	FILE *file = fopen(path, "re");
	const char *problem = NULL;
	struct selection all;
	unsigned int number = 0;
	char *line = NULL;
	size_t room = 0;

	if (!file) {
		fprintf(stderr, "softrnic conform: %s: %s\n", path, strerror(errno));
		return false;
	}
	catalog_select(NULL, NULL, &all);
	while (!problem && getline(&line, &room, file) >= 0)
		problem = add_line(line, ++number, &all, list);
	if (!problem && ferror(file))
		problem = strerror(errno);
	if (problem)
		fprintf(stderr, "softrnic conform: %s:%u: %s\n", path, number, problem);
	selection_free(&all);
	free(line);
	fclose(file);
	return !problem;
}

void known_apply(struct known *list, struct outcome *outcome)
{
	for (struct known *entry = list; entry; entry = entry->next) {
		if (fnmatch(entry->cases, outcome->id, 0))
			continue;
		entry->ran |= !outcome->skipped;
		for (struct finding *f = outcome->findings; f; f = f->next)
			if (!fnmatch(entry->check, f->rule.check, 0))
				entry->seen = f->known = true;
	}
}

void known_free(struct known *list)
{
	while (list) {
		struct known *next = list->next;

		free(list->cases);
		free(list->check);
		free(list);
		list = next;
	}
}
