/* SPDX-License-Identifier: BSD-2-Clause */
#include "vectors.h"

#include <stdlib.h>
#include <string.h>

#include "../tester/evidence.h"
#include "../tester/report.h"
#include "files.h"
#include "model.h"

static bool parse_settings(const char *list, unsigned int *settings)
{
	for (const char *at = list; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL) {
		const char *name = text("%.*s", (int)strcspn(at, ","), at);
		size_t i = 0;

		while (i < MODEL_SETTINGS && strcmp(name, model_setting_names[i]) != 0)
			i++;
		if (i == MODEL_SETTINGS) {
			fprintf(stderr,
				"softrnic conform: --model: \"%s\" is not markers, no-crc, revision-1 or client-server\n",
				name);
			return false;
		}
		*settings |= 1U << i;
	}
	return true;
}

static void run_on_model(struct outcome *o, const struct outcome *chosen, unsigned int settings)
{
	*o = (struct outcome){ .test = chosen->test, .id = or_exit(strdup(chosen->id)) };
	model_begin(settings);
	trial_run(o->test->run, o);
	model_finish();
}

static void clean_up(struct outcome *o)
{
	agent_leave();
	links_close();
	outcome_free(o);
	trial_end();
}

/* A case that skips may need one more setting. If none helps, the first reason stands. */
static void run_with_any_setting(struct outcome *o, const struct outcome *chosen,
				 unsigned int settings)
{
	run_on_model(o, chosen, settings);
	for (size_t i = 0; i <= MODEL_SETTINGS && o->skipped; i++) {
		clean_up(o);
		run_on_model(o, chosen, settings | (i < MODEL_SETTINGS ? 1U << i : 0));
	}
}

static const char *folder_of(const struct outcome *o)
{
	char *name = memcpy(trial_alloc(strlen(o->id) + 1), o->id, strlen(o->id));

	for (char *slash = name; (slash = strchr(slash, '/'));)
		*slash = '_';
	return name;
}

/* Returns NULL if the case has a vector. */
static const char *why_none(const struct outcome *o)
{
	if (o->skipped)
		return o->skipped;
	if (!evidence_exists())
		return "the case has no traffic";
	return o->findings ? "the model does not pass" : NULL;
}

int vectors_write(const struct selection *cases, const char *directory, const char *setting_names)
{
	size_t written = 0, missing = 0;
	unsigned int settings = 0;
	bool saved = true, passed = true;
	FILE *index;

	if (!parse_settings(setting_names, &settings))
		return 2;
	if (!vector_make_directory(directory) ||
	    !(index = vector_create(text("%s/index.json", directory))))
		return 1;
	/* The model's time is not real, and nothing but the cases may shape a vector. */
	trial_settings.time_factor = 1;
	trial_settings.no_agent = false;
	fprintf(index, "{\n  \"format\": %d,\n  \"cases\": [", VECTOR_FORMAT);
	for (size_t i = 0; i < cases->count && saved; i++) {
		struct outcome o;
		const char *why;

		run_with_any_setting(&o, &cases->outcomes[i], settings);
		why = why_none(&o);
		report_json_string(index, i ? ",\n    {\"id\": " : "\n    {\"id\": ", o.id);
		report_json_string(index, ", \"folder\": ", why ? NULL : folder_of(&o));
		report_json_string(index, ", \"missing_because\": ", why);
		fputc('}', index);
		if (why) {
			printf("none  %s: %s\n", o.id, why);
			missing++;
		} else {
			saved = vector_save(&o, text("%s/%s", directory, folder_of(&o)));
			written += saved;
		}
		if (o.findings && evidence_exists()) {
			report_findings(stdout, &o, "      ");
			passed = false;
		}
		clean_up(&o);
	}
	fputs("\n  ]\n}\n", index);
	saved &= vector_close(index, text("%s/index.json", directory));
	printf("%zu written to %s, %zu without a vector\n", written, directory, missing);
	return !saved || !passed || !written;
}
