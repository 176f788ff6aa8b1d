/* SPDX-License-Identifier: BSD-2-Clause */
#include "trial.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "octets.h"

struct block {
	struct block *next;
	max_align_t data[];
};

struct trial_settings trial_settings;

static struct {
	struct outcome *outcome;
	struct block *blocks;
	const char *place;
	bool timed_out;
	unsigned int lines_since_finding;
	jmp_buf exit;
} trial;

static struct {
	bool on;
	uint64_t now;
} simulated;

void clock_simulate(void)
{
	simulated.on = true;
	simulated.now = 0;
}

bool clock_is_simulated(void)
{
	return simulated.on;
}

void clock_skip_to(uint64_t deadline)
{
	simulated.now = deadline > simulated.now ? deadline : simulated.now;
}

uint64_t clock_us(void)
{
	struct timespec now;

	if (simulated.on)
		return simulated.now++;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

uint64_t real_ms(unsigned int ms)
{
	/* This is some 35,000 years, and so sums of a few times, in microseconds, still fit. */
	const uint64_t never = UINT64_C(1) << 50;
	double stretched = ms * trial_settings.time_factor;

	if (stretched >= (double)never)
		return never;
	return ms && stretched < 1 ? 1 : (uint64_t)stretched;
}

uint64_t in_ms(unsigned int ms)
{
	return clock_us() + 1000 * real_ms(ms);
}

void trial_run(void (*body)(void), struct outcome *outcome)
{
	seed_fresh_bytes(outcome->id ? outcome->id : "");
	trial.outcome = outcome;
	trial.place = NULL;
	trial.timed_out = false;
	trial.lines_since_finding = 0;
	if (!setjmp(trial.exit))
		body();
	trial.outcome = NULL;
}

void trial_end(void)
{
	while (trial.blocks) {
		struct block *block = trial.blocks;

		trial.blocks = block->next;
		free(block);
	}
}

void outcome_free(struct outcome *outcome)
{
	while (outcome->findings) {
		struct finding *finding = outcome->findings;

		outcome->findings = finding->next;
		free((char *)finding->expected);
		free((char *)finding->got);
		free(finding);
	}
	for (size_t i = 0; i < TRANSCRIPT_LINES; i++)
		free(outcome->transcript[i]);
	free(outcome->id);
	free(outcome->skipped);
	free(outcome->pcap);
}

void *or_exit(void *allocated)
{
	if (!allocated) {
		fputs("softrnic conform: out of memory\n", stderr);
		exit(1);
	}
	return allocated;
}

void *trial_alloc(size_t size)
{
	struct block *block = or_exit(calloc(1, sizeof(*block) + size));

	block->next = trial.blocks;
	trial.blocks = block;
	return block->data;
}

const char *vtext(const char *format, va_list args)
{
	char *made, *kept;
	int len = vasprintf(&made, format, args);

	or_exit(len < 0 ? NULL : made);
	kept = memcpy(trial_alloc((size_t)len + 1), made, (size_t)len);
	free(made);
	return kept;
}

const char *text(const char *format, ...)
{
	const char *made;
	va_list args;

	va_start(args, format);
	made = vtext(format, args);
	va_end(args);
	return made;
}

const char *hex_text(const uint8_t *bytes, size_t len)
{
	enum {
		SHOWN = 72
	};
	char *made = trial_alloc(3 * SHOWN + sizeof("...")), *end = made;

	for (size_t i = 0; i < len && i < SHOWN; i++)
		end += sprintf(end, i && i % 4 == 0 ? " %02x" : "%02x", bytes[i]);
	if (len > SHOWN)
		sprintf(end, "...");
	return len ? made : "no bytes";
}

const struct test_case *trial_case(void)
{
	return trial.outcome->test;
}

void trial_is_at(const char *place)
{
	trial.place = place;
}

void transcribe(const char *format, ...)
{
	char **lines;
	size_t at = 0;
	va_list args;

	if (!trial.outcome)
		return; /* the case is over */
	lines = trial.outcome->transcript;

	while (at < TRANSCRIPT_LINES && lines[at])
		at++;
	if (at == TRANSCRIPT_LINES) {
		/* Keep what led to the first finding, and not what came long after it. */
		if (trial.outcome->findings && trial.lines_since_finding++)
			return;
		free(lines[0]);
		memmove(lines, lines + 1, --at * sizeof(*lines));
		trial.outcome->lines_dropped++;
	}
	va_start(args, format);
	lines[at] = or_exit(strdup(vtext(format, args)));
	va_end(args);
}

void outcome_add(struct outcome *outcome, const struct rule *rule, const char *expected,
		 const char *got)
{
	struct finding **end = &outcome->findings;

	for (; *end; end = &(*end)->next)
		if (!strcmp((*end)->rule.check, rule->check) && (*end)->rule.level <= rule->level)
			return; /* this finding is recorded already */
	*end = or_exit(calloc(1, sizeof(**end)));
	(*end)->rule = *rule;
	(*end)->expected = or_exit(strdup(expected));
	(*end)->got = or_exit(strdup(got));
}

bool judge(const struct rule *rule, bool held, const char *expected, const char *got)
{
	if (!held)
		outcome_add(trial.outcome, rule,
			    trial.place ? text("%s: %s", trial.place, expected) : expected, got);
	return held;
}

static const char *number_text(uint64_t value)
{
	return value < 10 ? text("%" PRIu64, value)
			  : text("%" PRIu64 " (%#" PRIx64 ")", value, value);
}

bool judge_equal(const struct rule *rule, uint64_t got, uint64_t expected)
{
	return got == expected || judge(rule, false, number_text(expected), number_text(got));
}

bool judge_bytes(const struct rule *rule, const uint8_t *got, const uint8_t *expected, size_t len)
{
	size_t at = 0;
	const char *where = "";

	while (at < len && got[at] == expected[at])
		at++;
	if (at == len)
		return true;
	at = len > 64 ? at : 0;
	if (at)
		where = text("from byte %zu on, ", at);
	return judge(rule, false, text("%s%s", where, hex_text(expected + at, len - at)),
		     text("%s%s", where, hex_text(got + at, len - at)));
}

#define OWN_RULE(check) \
	(&(struct rule){ check, trial.outcome->test->section, trial.outcome->test->level })

bool expect(const char *check, bool held, const char *expected, const char *got)
{
	return judge(OWN_RULE(check), held, expected, got);
}

bool expect_equal(const char *check, uint64_t got, uint64_t expected)
{
	return judge_equal(OWN_RULE(check), got, expected);
}

bool expect_at_most(const char *check, uint64_t got, uint64_t limit)
{
	return expect(check, got <= limit, text("at most %" PRIu64, limit), text("%" PRIu64, got));
}

bool expect_bytes(const char *check, const uint8_t *got, const uint8_t *expected, size_t len)
{
	return judge_bytes(OWN_RULE(check), got, expected, len);
}

void stop(const char *check, const char *expected, const char *got)
{
	struct rule *rule = OWN_RULE(check);

	/* A device that hangs or dies fails, even in a case about a SHOULD. */
	if (!strncmp(check, "device.", strlen("device.")))
		rule->level = MUST;
	judge(rule, false, expected, got);
	longjmp(trial.exit, 1);
}

void skip(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	trial.outcome->skipped = or_exit(strdup(vtext(format, args)));
	va_end(args);
	longjmp(trial.exit, 1);
}

unsigned int patience(void)
{
	return trial.timed_out ? trial_settings.quiet_ms : trial_settings.timeout_ms;
}

void waited_in_vain(unsigned int ms)
{
	trial.timed_out |= ms >= trial_settings.timeout_ms;
}

void waited_as_expected(void)
{
	trial.timed_out = false;
}

const char *timed_out(void)
{
	trial.timed_out = true;
	return text("nothing within the timeout of %" PRIu64 " ms",
		    real_ms(trial_settings.timeout_ms));
}
