/* SPDX-License-Identifier: BSD-2-Clause */
/* The runner: `core-tests [SUITE [TEST]]`, where SUITE is a file, or the start of its name. */
#include "support/test.h"

#include <execinfo.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "support/process.h"

#define TIMEOUT_S 300

static struct {
	const TTest *test;
	int rows;
} tests[1024];
static size_t test_count;
static bool *skipped; /* shared with the tests' processes */

static struct {
	void (*release)(void *);
	void *object;
} deferred[1024];
static size_t deferred_count;

#ifdef THREAD_SANITIZER
/*
 * By default ThreadSanitizer sleeps for a second as each test exits, and a race would not stop the
 * test.
 */
const char *__tsan_default_options(void);
const char *__tsan_default_options(void)
{
	return "halt_on_error=1:atexit_sleep_ms=0";
}
#endif

void test_add(const TTest *test, int rows)
{
	if (test_count == ARRAY_SIZE(tests))
		abort();
	tests[test_count].test = test;
	tests[test_count++].rows = rows;
}

void defer(void (*release)(void *), void *object)
{
	expect(deferred_count < ARRAY_SIZE(deferred));
	deferred[deferred_count].release = release;
	deferred[deferred_count++].object = object;
}

void run_deferred(void)
{
	while (deferred_count) {
		deferred_count--;
		deferred[deferred_count].release(deferred[deferred_count].object);
	}
}

void *scratch(size_t size)
{
	void *memory = calloc(1, size);

	expect(memory);
	defer(free, memory);
	return memory;
}

void test_finish(void)
{
	if (is_split())
		await_other();
	run_deferred();
	if (is_split())
		rejoin();
}

void skip_test(const char *why)
{
	fprintf(stderr, "skipped: %s\n", why);
	*skipped = true;
	_exit(0);
}

void test_fail(const char *file, int line, const char *format, ...)
{
	char message[1500];
	void *frames[8];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	fprintf(stderr, "%s:%d: %s\n", file, line, message);
	/* The line may be in a shared helper. addr2line turns these addresses into its callers. */
	backtrace_symbols_fd(frames, backtrace(frames, ARRAY_SIZE(frames)), STDERR_FILENO);
	if (!is_second_process())
		ck_abort_msg("%s:%d: %s", file, line, message);
	_exit(1);
}

void test_equal(const char *file, int line, const char *name, uint64_t value, uint64_t wanted)
{
	if (value != wanted)
		test_fail(file, line,
			  "%s is %" PRId64 " (%#" PRIx64 "), not %" PRId64 " (%#" PRIx64 ")", name,
			  (int64_t)value, value, (int64_t)wanted, wanted);
}

void test_contains(const char *file, int line, const char *text, const char *part)
{
	if (!strcasestr(text, part))
		test_fail(file, line, "\"%s\" is not in \"%s\"", part, text);
}

void test_same(const char *file, int line, const void *a, const void *b, size_t length)
{
	const uint8_t *left = a, *right = b;
	size_t at = 0;

	if (memcmp(a, b, length) == 0)
		return;
	while (at < length - 1 && left[at] == right[at])
		at++;
	test_fail(file, line, "byte %zu of %zu is %02x, not %02x", at, length, left[at], right[at]);
}

uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void nap(void)
{
	usleep(500);
}

/* Returns "wire/startup.c" for "../test/wire/startup.c". */
static const char *suite_name(const char *path)
{
	const char *name = strrchr(path, '/');

	while (name > path && name[-1] != '/')
		name--;
	return name;
}

/* The user's settings would change what is tested. Only the choice of engine may stay. */
static void clear_settings(void)
{
	const struct rnic_setting_info *info;

	for (unsigned int i = 0; (info = rnic_describe_setting(i)); i++)
		if (strcmp(info->name, "io") != 0)
			unsetenv(info->variable);
}

/*
 * Reports whether the system denies the engine that SOFTRNIC_IO demands, as many containers deny
 * io_uring.
 */
static bool engine_is_denied(void)
{
	const char *engine = getenv("SOFTRNIC_IO");
	struct rnic_device *device;
	int err;

	if (!engine || strcmp(engine, "uring") != 0)
		return false;
	err = rnic_open_device(NULL, &device);
	if (!err)
		rnic_close_device(device);
	if (err != -EPERM && err != -ENOSYS)
		return false;
	printf("skipped: %s\n", rnic_last_error());
	return true;
}

int main(int argc, char **argv)
{
	const char *wanted = argc > 1 ? argv[1] : "", *current = "";
	SRunner *runner;
	Suite *suite = NULL;
	bool passed;

	clear_settings();
	if (engine_is_denied())
		return 77;
	skipped = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (skipped == MAP_FAILED)
		return 1;
	runner = srunner_create(NULL);
	for (size_t i = 0; i < test_count; i++) {
		const char *name = suite_name(tests[i].test->file);
		TCase *tcase;

		if (strncmp(name, wanted, strlen(wanted)) != 0)
			continue;
		if (strcmp(name, current) != 0) {
			suite = suite_create(name);
			srunner_add_suite(runner, suite);
			current = name;
		}
		tcase = tcase_create(tests[i].test->name);
		tcase_set_timeout(tcase, TIMEOUT_S);
		tcase_add_loop_test(tcase, tests[i].test, 0, tests[i].rows);
		suite_add_tcase(suite, tcase);
	}
	srunner_set_fork_status(runner, CK_FORK);
	srunner_run(runner, NULL, argc > 2 ? argv[2] : NULL, CK_ENV);
	passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
	srunner_free(runner);
	if (!passed)
		return 1;
	return *skipped ? 77 : 0;
}
