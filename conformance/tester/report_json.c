/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "evidence.h"
#include "report.h"
#include "text_file.h"

static void json_string(FILE *to, const char *before, const char *value)
{
	fputs(before, to);
	if (!value) {
		fputs("null", to);
		return;
	}
	fputc('"', to);
	for (value = valid_utf8(value); *value; value++)
		if ((unsigned char)*value < ' ' || *value == '"' || *value == '\\')
			fprintf(to, "\\u%04x", (unsigned int)*value);
		else
			fputc(*value, to);
	fputc('"', to);
}

static void json_rule(FILE *to, const char *section, enum level level)
{
	if (!strcmp(section, SCRIPT_SECTION)) {
		fprintf(to, ", \"rfc\": null, \"section\": null, \"level\": \"%s\"",
			level_text(level));
		return;
	}
	fprintf(to, ", \"rfc\": %.4s, \"section\": \"%s\", \"level\": \"%s\"", section,
		strchr(section, '/') + 1, level_text(level));
}

static void json_case(FILE *to, const struct outcome *o)
{
	json_string(to, "    {\"id\": ", o->id);
	json_rule(to, o->test->section, o->test->level);
	json_string(to, ",\n     \"requirement\": ", o->test->requirement);
	json_string(to, ",\n     \"verdict\": ", verdict_word(o->verdict));
	json_string(to, ", \"skipped_because\": ", o->skipped);
	json_string(to, ", \"pcap\": ", o->pcap);
	json_string(to, ", \"pcap_crc32c\": ", o->pcap ? capture_read(o->pcap).crc : NULL);
	fprintf(to, ", \"seconds\": %.3f,\n     \"findings\": [", o->seconds);
	for (const struct finding *f = o->findings; f; f = f->next) {
		json_string(to, "\n       {\"check\": ", f->rule.check);
		json_rule(to, f->rule.section, f->rule.level);
		fprintf(to, ", \"known\": %s", f->known ? "true" : "false");
		json_string(to, ", \"known_because\": ", f->known_because);
		json_string(to, ",\n        \"expected\": ", f->expected);
		json_string(to, ",\n        \"got\": ", f->got);
		fputs(f->next ? "}," : "}", to);
	}
	fputs("], \"transcript\": [", to);
	for (size_t i = 0; o->findings && i < TRANSCRIPT_LINES && o->transcript[i]; i++)
		json_string(to, i ? ",\n       " : "\n       ", o->transcript[i]);
	fputs("]}", to);
}

static void json_facts(FILE *to, const char *before, const struct fact *facts)
{
	fprintf(to, "%s{", before);
	for (const struct fact *f = facts; f->name; f++) {
		json_string(to, f == facts ? "" : ", ", f->name);
		if (f->is_text)
			json_string(to, ": ", f->value);
		else
			fprintf(to, ": %s", f->value);
	}
	fputc('}', to);
}

void report_json(FILE *to, const struct results *r, const struct provenance *about)
{
	fprintf(to, "{\n  \"format\": %d", JSON_FORMAT);
	json_string(to, ",\n  \"date\": ", about->date);
	json_string(to, ",\n  \"label\": ", about->label);
	json_string(to, ",\n  \"tester\": ", about->tester);
	json_string(to, ",\n  \"host\": ", trial_settings.host);
	fprintf(to, ",\n  \"port\": %u", trial_settings.port);
	json_string(to, ",\n  \"device\": ", r->device);
	json_string(to, ",\n  \"firmware\": ", about->firmware);
	json_facts(to, ",\n  \"agent\": ", about->agent);
	json_facts(to, ",\n  \"options\": ", about->options);
	fprintf(to, ",\n  \"passed\": %zu, \"failed\": %zu, \"warned\": %zu, \"skipped\": %zu",
		r->totals[PASSED], r->totals[FAILED], r->totals[WARNED], r->totals[SKIPPED]);
	fprintf(to, ", \"not_run\": %zu,\n  \"cases\": [", r->not_run);
	for (size_t i = 0; i < r->cases.count; i++) {
		fputs(i ? ",\n" : "\n", to);
		json_case(to, &r->cases.outcomes[i]);
	}
	fputs("\n  ]\n}\n", to);
}

void report_json_string(FILE *to, const char *before, const char *value)
{
	json_string(to, before, value);
}
