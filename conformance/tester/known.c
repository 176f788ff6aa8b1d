/* SPDX-License-Identifier: BSD-2-Clause */
#include "known.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "octets.h"
#include "text_file.h"

static const char blanks[] = " \t\f\v";

static void make_blanks_plain(char *line)
{
	for (; *line; line++)
		memset(line, ' ', odd_blank_length(line));
}

/* Counts the letters to add, remove or change so that one word becomes the other. */
static size_t edits_between(const char *one, const char *other)
{
	size_t len = strlen(other), *row = trial_alloc((len + 1) * sizeof(*row));

	for (size_t i = 0; i <= len; i++)
		row[i] = i;
	for (; *one; one++) {
		size_t diagonal = row[0]++;

		for (size_t i = 1; i <= len; i++) {
			size_t changed = diagonal + (tolower((unsigned char)*one) != other[i - 1]);

			diagonal = row[i];
			row[i] = smaller(changed, smaller(row[i - 1], row[i]) + 1);
		}
	}
	return row[len];
}

static bool matches_any(const char *glob, const char *const *names)
{
	while (*names && fnmatch(glob, *names, 0))
		names++;
	return *names;
}

/* Offers the nearest of the names, or gives the other advice if none is near. */
static const char *advice_on(const char *word, const char *const *names, const char *otherwise)
{
	size_t fewest = strlen(word) / 3 + 2;
	const char *nearest = NULL;

	for (; *names; names++) {
		size_t edits = edits_between(word, *names);

		if (edits < fewest) {
			fewest = edits;
			nearest = *names;
		}
	}
	return nearest ? text("did you mean \"%s\"?", nearest) : otherwise;
}

static const char *const *case_ids(void)
{
	struct selection all;
	const char **ids;

	catalog_select(NULL, NULL, &all);
	ids = trial_alloc((all.count + 1) * sizeof(*ids));
	for (size_t i = 0; i < all.count; i++)
		ids[i] = text("%s", all.outcomes[i].id);
	selection_free(&all);
	return ids;
}

static char *kept_comment(const char *comment)
{
	size_t len;

	comment += strspn(comment, "# \t");
	for (len = strlen(comment); len && strchr(blanks, comment[len - 1]);)
		len--;
	return len ? or_exit(strndup(comment, len)) : NULL;
}

/* Returns NULL, or what is wrong with the line. It sets `entry` if the line names a deviation. */
static const char *parse_line(char *comment, const char *const *ids, struct known **entry)
{
	char *line = strsep(&comment, "#"), *rest, *cases, *check;

	make_blanks_plain(line);
	cases = strtok_r(line, blanks, &rest);
	if (!cases)
		return NULL;
	check = strtok_r(NULL, blanks, &rest);
	if (!check || strtok_r(NULL, blanks, &rest))
		return "expected a case and a check, such as \"5044/4.1/* fpdu.pad\"";
	if (!strcasecmp(cases, "version"))
		return strcmp(check, "1") ? "this version of the format is not known" : NULL;
	/* One file serves many runs, and not each of them has the scripts that it names. */
	if (!matches_any(cases, ids) && fnmatch(SCRIPT_SECTION "/*", cases, 0))
		return text("no case has the id \"%s\"; %s", cases,
			    advice_on(cases, ids,
				      "give a whole one, or a glob such as \"5044/4.1/*\""));
	*entry = or_exit(calloc(1, sizeof(**entry)));
	(*entry)->cases = or_exit(strdup(cases));
	(*entry)->check = or_exit(strdup(check));
	(*entry)->comment = kept_comment(comment ? comment : "");
	if (!matches_any(check, check_names))
		(*entry)->doubt =
			or_exit(strdup(text("no check is called \"%s\"; %s", check,
					    advice_on(check, check_names, "see --list-checks"))));
	return NULL;
}

/* A misspelt check only draws a warning. Its line hides nothing, and release 0.1 accepted it. */
bool known_load(const char *path, struct known **list)
{
	const char *const *ids = case_ids();
	char *lines;
	const char *problem = text_file_read(path, &lines);

	if (problem)
		fprintf(stderr, "softrnic conform: %s: %s\n", path, problem);
	for (unsigned int number = 1; !problem && lines; number++) {
		problem = parse_line(strsep(&lines, "\n"), ids, list);
		if (problem || (*list && (*list)->doubt))
			fprintf(stderr, "softrnic conform: %s:%u: %s\n", path, number,
				problem ? problem : (*list)->doubt);
		if (*list) {
			(*list)->line = number;
			list = &(*list)->next;
		}
	}
	return !problem;
}

void known_apply(struct known *list, struct outcome *outcome)
{
	for (struct known *entry = list; entry; entry = entry->next) {
		if (fnmatch(entry->cases, outcome->id, 0))
			continue;
		entry->ran |= !outcome->skipped;
		for (struct finding *f = outcome->findings; f; f = f->next) {
			if (fnmatch(entry->check, f->rule.check, 0))
				continue;
			entry->seen = f->known = true;
			if (!f->known_because)
				f->known_because = entry->comment;
		}
	}
}

void known_free(struct known *list)
{
	while (list) {
		struct known *next = list->next;

		free(list->cases);
		free(list->check);
		free(list->comment);
		free(list->doubt);
		free(list);
		list = next;
	}
}
