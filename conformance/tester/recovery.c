/* SPDX-License-Identifier: BSD-2-Clause */
#include "recovery.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "startup.h"

/* A host may still be booting when the command ends. By default this gives it five minutes. */
enum {
	TIMEOUTS_TO_RETURN = 60
};

/* Checks the least that a working device does: it takes a connection, and answers or closes. */
static void check_device_alive(void)
{
	struct conn *c = dial(DEFAULTS);

	put_frame(c, plain_request());
	if (!get_reply(c) && !c->link->end)
		stop("device.lost", "an MPA Reply", link_silence(c->link));
}

/* Returns NULL if the device answers, and otherwise what came instead, which the caller frees. */
static char *probe_device(void)
{
	static const struct test_case probing = { .section = "" };
	struct outcome probe = { .test = &probing };
	char *instead = NULL;

	trial_run(check_device_alive, &probe);
	for (const struct finding *f = probe.findings; f && !instead; f = f->next)
		if (!strncmp(f->rule.check, "device.", strlen("device.")))
			instead = or_exit(strdup(f->got));
	outcome_free(&probe);
	agent_leave();
	links_close();
	trial_end();
	return instead;
}

bool device_survived(struct outcome *o)
{
	char *instead = probe_device();

	if (!instead)
		return true;
	outcome_add(o, &(struct rule){ "device.lost", o->test->section, MUST },
		    "that the device takes a new connection after this case", instead);
	free(instead);
	return false;
}

/* The command's output goes to stderr, so that stdout holds the results alone. */
static bool command_succeeds(const char *command)
{
	char *const argv[] = { (char *)"sh", (char *)"-c", (char *)command, NULL };
	posix_spawn_file_actions_t actions;
	int status = 0, err;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
	err = posix_spawn(&pid, "/bin/sh", &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (!err && waitpid(pid, &status, 0) < 0)
		err = errno;
	if (err)
		fprintf(stderr, "softrnic conform: --recover: %s\n", strerror(err));
	else if (WIFSIGNALED(status))
		fprintf(stderr, "softrnic conform: --recover: signal %d\n", WTERMSIG(status));
	else if (status)
		fprintf(stderr, "softrnic conform: --recover: exit status %d\n",
			WEXITSTATUS(status));
	return !err && !status;
}

const char *recover_device(const char *command, const volatile sig_atomic_t *interrupted)
{
	uint64_t deadline;
	char *instead;

	puts("The device is lost. The tester runs the command of --recover, and waits for it.");
	fflush(stdout);
	if (!command_succeeds(command))
		return "the command of --recover failed";
	deadline = in_ms(TIMEOUTS_TO_RETURN * trial_settings.timeout_ms);
	do {
		/* A host that is still down must not be taken for one without a port mapper. */
		links_forget_mapper();
		instead = probe_device();
		if (!instead)
			return NULL;
		free(instead);
		pause_ms(trial_settings.quiet_ms);
	} while (!*interrupted && clock_us() < deadline);
	return *interrupted ? "the run was interrupted"
			    : "the device did not answer after --recover";
}
