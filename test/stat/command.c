/* SPDX-License-Identifier: BSD-2-Clause */
#include "command.h"

#include <fcntl.h>
#include <glob.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

struct run {
	pid_t pid;
	FILE *output;
};

static int count_named_threads(void)
{
	char name[32];
	glob_t names;
	int count = 0;

	expect_eq(glob("/proc/self/task/*/comm", 0, NULL, &names), 0);
	for (size_t i = 0; i < names.gl_pathc; i++) {
		FILE *file = fopen(names.gl_pathv[i], "re");

		count += file && fgets(name, sizeof(name), file) && !strcmp(name, "softrnic\n");
		if (file)
			fclose(file);
	}
	globfree(&names);
	return count;
}

struct rnic_device *used(struct rnic_device *device)
{
	int others = count_entries("/proc/self/task") - count_named_threads();
	struct rnic_id *id;

	ok(rnic_create_id(device, NULL, NULL, &id));
	ok(rnic_bind_addr(id, "127.0.0.1", 0));
	ok(rnic_listen(id));
	ok(rnic_destroy_id(id));
	/*
	 * AddressSanitizer allocates as a thread starts, and a child that is forked just then finds
	 * the allocator locked for ever. A thread of the library names itself after that.
	 */
	wait_until(count_entries("/proc/self/task") - count_named_threads() <= others);
	return device;
}

struct end *with_used_device(struct end *end)
{
	used(end->device);
	return end;
}

static struct run start(pid_t pid, const char *flag)
{
	char number[16], stat[] = "stat", *copy = strdup(flag);
	char *arguments[] = { getenv("SOFTRNIC"), stat, number, *flag ? copy : NULL, NULL };
	posix_spawn_file_actions_t actions;
	struct run run;
	int ends[2];

	expect(arguments[0] && copy && !pipe2(ends, O_CLOEXEC));
	snprintf(number, sizeof(number), "%d", pid);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
	expect_eq(posix_spawn(&run.pid, arguments[0], &actions, NULL, arguments, environ), 0);
	posix_spawn_file_actions_destroy(&actions);
	free(copy);
	close(ends[1]);
	run.output = fdopen(ends[0], "r");
	expect(run.output);
	return run;
}

static const char *finish(struct run run)
{
	char *text = NULL;
	size_t size = 0;
	int status;

	expect(getdelim(&text, &size, '\0', run.output) > 0);
	defer(free, text);
	fclose(run.output);
	expect_eq(waitpid(run.pid, &status, 0), run.pid);
	if (!WIFEXITED(status) || strstr(text, "Sanitizer") || strstr(text, "runtime error"))
		fail_test("softrnic stat has crashed: %s", text);
	return text;
}

const char *stat_of(pid_t pid, const char *flags)
{
	return finish(start(pid, flags));
}

/* The two commands run at once, which halves the time and has the device answer both. */
static const char *await_both(const char *part, const char *json_part)
{
	for (uint64_t give_up = now_ms() + PATIENCE_MS;;) {
		struct run for_json = start(getpid(), "--json");
		const char *text = stat_of(getpid(), ""), *json = finish(for_json);

		if (strstr(text, part) && strstr(json, json_part))
			return text;
		if (now_ms() > give_up)
			fail_test("no \"%s\" with %s in\n%s%s", part, json_part, text, json);
	}
}

const char *await_text(const char *format, ...)
{
	char part[512];
	va_list args;

	va_start(args, format);
	vsnprintf(part, sizeof(part), format, args);
	va_end(args);
	return await_both(part, "{\"version\":1,");
}

const char *await_stuck(const char *kind, const char *format, ...)
{
	char part[512] = "Stuck      ", json_part[64];
	va_list args;

	va_start(args, format);
	vsnprintf(part + strlen(part), sizeof(part) - strlen(part), format, args);
	va_end(args);
	snprintf(json_part, sizeof(json_part), "{\"kind\":\"%s\",", kind);
	return await_both(part, json_part);
}

int count_parts(const char *text, const char *part)
{
	int count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

const char *await_nothing_stuck(void)
{
	for (uint64_t give_up = now_ms() + PATIENCE_MS;;) {
		const char *text = stat_of(getpid(), "");
		int devices = count_parts(text, "Process ");

		if (devices && count_parts(text, "  Nothing is stuck.\n") == devices)
			return text;
		if (now_ms() > give_up)
			fail_test("something is stuck:\n%s", text);
	}
}
