/* SPDX-License-Identifier: BSD-2-Clause */
/* --random: runs rounds of mixed traffic as cases, and shrinks a failure to a short script. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "../tester/octets.h"
#include "../tester/stream.h"
#include "language.h"
#include "plan.h"

enum {
	ROUND_OPERATIONS = 5000, /* a trial keeps all its traffic, so a long run is many */
	SHRINK_MS = 600000,
	REPLAYS = 3
};

struct round {
	struct test_case test;
	size_t operations;
	struct dice dice;
	char name[sizeof("random-18446744073709551615-18446744073709551615")];
};

static struct {
	const struct conform_job *job;
	unsigned int qps;
	struct round *rounds;
	size_t round_count;
	/* A trial may end at any point, so these of the latest are freed only by the next. */
	struct plan plan;
	char *script;
} traffic;

static struct {
	const struct outcome *failed;
	const char *check; /* the one that a smaller plan must fail too */
	char *path;
	uint64_t deadline;
	bool run_is_over; /* the device is lost, or the user has interrupted */
} shrinking;

static const char requirement[] =
	"Mixed traffic both ways on many QPs arrives whole, and completes in order.";

static void set_script(const struct plan *plan)
{
	free(traffic.script);
	traffic.script = plan_script(plan);
}

/* The capture of a case has such a name too. */
static const char *path_for(const struct test_case *test, const char *suffix)
{
	return text("%s/%s_%s%s.script", traffic.job->pcap_dir, SCRIPT_SECTION, test->name, suffix);
}

static void run_script(void)
{
	script_run(path_for(trial_case(), ""), traffic.script);
}

static bool sends_markers(void)
{
	struct conn *c = dial(DEFAULTS);
	struct frame frame = plain_request();

	frame.flags |= FLAG_M;
	put_frame(c, frame);
	if (get_reply(c))
		return !(c->theirs.flags & FLAG_R);
	if (!c->link->end)
		stop("startup.reply", "an MPA Reply, or a close", link_silence(c->link));
	return false;
}

static void run_round(void)
{
	const struct round *round = (const struct round *)trial_case();
	struct dice dice = round->dice;
	struct abilities device;

	free(traffic.plan.operations);
	traffic.plan.operations = NULL;
	device = (struct abilities){ agent()->max_ird, agent()->max_ord, agent()->depth,
				     .atomics = agent()->atomics };
	device.markers = sends_markers();
	traffic.plan = plan_make(&dice, round->operations, traffic.qps, device);
	traffic.plan.title = requirement;
	set_script(&traffic.plan);
	run_script();
}

static bool save_script(const char *path)
{
	FILE *file = fopen(path, "we");
	bool written = file && fputs(traffic.script, file) >= 0;

	if (file && !fclose(file) && written)
		return true;
	fprintf(stderr, "softrnic conform: %s: %s\n", path, strerror(errno));
	return false;
}

static bool fails_again(void)
{
	struct test_case test = *shrinking.failed->test;
	struct outcome outcome = { .test = &test, .id = or_exit(strdup(shrinking.failed->id)) };
	bool fails = false;

	test.run = run_script;
	shrinking.run_is_over = !conform_retry(traffic.job, &outcome);
	for (const struct finding *f = outcome.findings; f; f = f->next)
		fails |= !strcmp(f->rule.check, shrinking.check);
	outcome_free(&outcome);
	return fails;
}

/* The file always holds the smallest script so far, whatever ends the run. */
static enum trial_result attempt(const struct plan *candidate)
{
	if (shrinking.run_is_over || clock_us() > shrinking.deadline)
		return GIVE_UP;
	set_script(candidate);
	if (!fails_again())
		return NO_LONGER_FAILS;
	return save_script(shrinking.path) ? STILL_FAILS : GIVE_UP;
}

static void shrink(void)
{
	size_t before = traffic.plan.count;
	unsigned int replays = 0, failures = 0;
	bool finished;

	printf("      shrinking it for as long as %s fails; Ctrl-C ends that\n", shrinking.check);
	fflush(stdout);
	shrinking.deadline = in_ms(SHRINK_MS);
	finished = plan_shrink(&traffic.plan, attempt);
	set_script(&traffic.plan);
	for (; replays < REPLAYS && !shrinking.run_is_over; replays++)
		failures += fails_again();
	printf("      shrunk: %s\n      it has %zu of the %zu operations", shrinking.path,
	       traffic.plan.count, before);
	if (replays)
		printf(", and failed in %u of %u further runs", failures, replays);
	printf("%s\n", finished ? "" : "; the shrinking was cut short");
}

static const char *first_new_check(const struct outcome *o)
{
	const struct finding *f = o->findings;

	while (f && f->known)
		f = f->next;
	return f ? f->rule.check : NULL;
}

/* One defect tends to fail every round, so it is shrunk once. */
static void examine(const struct outcome *o, bool device_alive)
{
	const char *check = first_new_check(o);

	if (!check || o->test->run != run_round || !traffic.plan.operations ||
	    !save_script(path_for(o->test, "")))
		return;
	printf("      script: %s\n", path_for(o->test, ""));
	if (!device_alive || (shrinking.check && !strcmp(check, shrinking.check)))
		return;
	shrinking.failed = o;
	shrinking.check = check;
	shrinking.path = or_exit(strdup(path_for(o->test, "-shrunk")));
	if (save_script(shrinking.path))
		shrink();
	free(shrinking.path);
}

void random_add(struct conform_job *job, uint64_t seed, size_t operations, unsigned int qps)
{
	struct dice seeds = { seed };

	traffic.job = job;
	traffic.qps = qps;
	traffic.round_count = (operations + ROUND_OPERATIONS - 1) / ROUND_OPERATIONS;
	traffic.rounds = or_exit(calloc(traffic.round_count, sizeof(*traffic.rounds)));
	for (size_t i = 0; i < traffic.round_count; i++) {
		struct round *round = &traffic.rounds[i];

		snprintf(round->name, sizeof(round->name), "random-%" PRIu64 "-%zu", seed, i + 1);
		round->test = (struct test_case){ "5040/5", round->name, MUST, requirement,
						  .run = run_round };
		round->operations = smaller(operations - i * ROUND_OPERATIONS, ROUND_OPERATIONS);
		round->dice.state = roll(&seeds);
		catalog_add(&round->test);
	}
	job->examine = examine;
}
