/* SPDX-License-Identifier: BSD-2-Clause */
#include "files.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "../tester/evidence.h"
#include "../tester/report.h"
#include "model.h"

enum {
	BYTES_A_LINE = 16
};

const char *const model_setting_names[MODEL_SETTINGS] = { "markers", "no-crc", "revision-1",
							  "client-server" };

static const char *const file_names[STEP_FILES] = { [INPUT_FILE] = "input.hex",
						    [OUTPUT_FILE] = "output.hex",
						    [ULPDU_FILE] = "ulpdus.hex",
						    [DATA_FILE] = "data.hex" };

static bool failed(const char *path, int err)
{
	fprintf(stderr, "softrnic conform: %s: %s\n", path, strerror(err));
	return false;
}

bool vector_make_directory(const char *path)
{
	for (const char *end = path; *end;) {
		const char *part;

		end = strchrnul(end + 1, '/');
		part = text("%.*s", (int)(end - path), path);
		if (mkdir(part, 0777) && errno != EEXIST)
			return failed(part, errno);
	}
	return true;
}

FILE *vector_create(const char *path)
{
	FILE *file = fopen(path, "we");

	if (!file)
		failed(path, errno);
	return file;
}

bool vector_close(FILE *file, const char *path)
{
	bool spoilt = ferror(file);

	return (!fclose(file) && !spoilt) || failed(path, errno);
}

static void put_byte(FILE *to, uint8_t byte)
{
	putc_unlocked("0123456789abcdef"[byte >> 4], to);
	putc_unlocked("0123456789abcdef"[byte & 15], to);
}

static void put_hex_lines(FILE *to, const uint8_t *bytes, size_t len)
{
	for (size_t i = 1; i <= len; i++) {
		put_byte(to, bytes[i - 1]);
		putc_unlocked(i % BYTES_A_LINE && i < len ? ' ' : '\n', to);
	}
}

static const char *title_of(const struct step *step)
{
	const char *name = step_kinds[step->code].name;

	return step->note ? text("%s: %s", name, step->note) : name;
}

/* With an address in the file, a simulator does not warn that its array is longer. */
static void write_bytes(FILE *to, enum step_file file)
{
	size_t index = 0;

	fputs("@0\n", to);
	for (const struct step *step = steps_of_trial(); step; step = step->next, index++) {
		if (step_kinds[step->code].file == file && step->len) {
			fprintf(to, "// step %zu, %s\n", index, title_of(step));
			put_hex_lines(to, step->data, step->len);
		}
	}
}

static void write_steps(FILE *to)
{
	size_t used[STEP_FILES] = { 0 }, index = 0;

	fputs("// code connection seen at length fields...\n@0\n", to);
	for (const struct step *step = steps_of_trial(); step; step = step->next, index++) {
		size_t *at = &used[step_kinds[step->code].file];

		fprintf(to, "%02x %x %d %zx %zx", step->code, step->connection, step->seen, *at,
			step->len);
		for (size_t i = 0; i < STEP_FIELDS; i++)
			fprintf(to, " %" PRIx64, step->values[i]);
		fprintf(to, " // step %zu, %s\n", index, title_of(step));
		*at += step->len;
	}
}

/* The image holds each byte that the case has checked, and that has kept that value to the end. */
static void write_memory(FILE *to)
{
	bool *checked = trial_alloc(MODEL_MEMORY + 1);
	size_t end = 0;

	for (const struct step *step = steps_of_trial(); step; step = step->next) {
		size_t at = step->code == STEP_MEMORY ? step_value(step, "offset") : 0;

		for (size_t i = 0; step->code == STEP_MEMORY && i < step->len; i++, at++)
			checked[at] = step->data[i] == model.memory[at];
		end = at > end ? at : end;
	}
	fputs("@0\n", to);
	for (size_t at = 0; at < end; at++) {
		size_t start = at;

		while (checked[at])
			at++;
		if (at > start)
			fprintf(to, "@%zx\n", start);
		put_hex_lines(to, model.memory + start, at - start);
	}
}

/* Many readers of JSON would round a number of 64 bits. */
static bool is_wide(const char *field)
{
	return !strcmp(field, "to") || !strcmp(field, "operand") || !strcmp(field, "swap");
}

static void json_step(FILE *to, const struct step *step)
{
	const struct step_kind *kind = &step_kinds[step->code];

	fprintf(to, "    {\"step\": \"%s\", \"connection\": %u, \"seen\": %s", kind->name,
		step->connection, step->seen ? "true" : "false");
	for (size_t i = 0; i < STEP_FIELDS && kind->fields[i]; i++)
		if (is_wide(kind->fields[i]))
			fprintf(to, ", \"%s\": \"%016" PRIx64 "\"", kind->fields[i],
				step->values[i]);
		else
			fprintf(to, ", \"%s\": %" PRIu64, kind->fields[i], step->values[i]);
	if (step->note)
		report_json_string(to, ", \"note\": ", step->note);
	if (kind->file) {
		fputs(", \"data\": \"", to);
		for (size_t i = 0; i < step->len; i++)
			put_byte(to, step->data[i]);
		fputc('"', to);
	}
	fputs(step->next ? "},\n" : "}\n", to);
}

static void write_json(FILE *to, const struct outcome *o)
{
	const char *comma = "";

	fprintf(to, "{\n  \"format\": %d", VECTOR_FORMAT);
	report_json_string(to, ",\n  \"id\": ", o->id);
	report_json_string(to, ",\n  \"level\": ", level_text(o->test->level));
	report_json_string(to, ",\n  \"requirement\": ", o->test->requirement);
	fputs(",\n  \"model\": [", to);
	for (size_t i = 0; i < MODEL_SETTINGS; i++) {
		if (model.settings >> i & 1) {
			report_json_string(to, comma, model_setting_names[i]);
			comma = ", ";
		}
	}
	fputs("],\n  \"steps\": [\n", to);
	for (const struct step *step = steps_of_trial(); step; step = step->next)
		json_step(to, step);
	fputs("  ]\n}\n", to);
}

bool vector_save(const struct outcome *o, const char *directory)
{
	const char *path = NULL;
	FILE *file;
	int err;

#define SAVE(name, writing)                                                       \
	((file = vector_create(path = text("%s/%s", directory, name))) != NULL && \
	 (writing, vector_close(file, path)))

	if (!vector_make_directory(directory) || !SAVE("case.json", write_json(file, o)) ||
	    !SAVE("steps.hex", write_steps(file)) || !SAVE("memory.hex", write_memory(file)))
		return false;
	for (enum step_file each = INPUT_FILE; each < STEP_FILES; each++)
		if (!SAVE(file_names[each], write_bytes(file, each)))
			return false;
	path = text("%s/wire.pcap", directory);
	err = evidence_save(path);
	return !err || failed(path, -err);
}
