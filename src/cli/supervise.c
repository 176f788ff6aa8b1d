/* SPDX-License-Identifier: BSD-2-Clause */
#include "cli/supervise.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Lets a signal that we have kept blocked act on us as it does by default. */
static void suffer(int number)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, number);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	sigprocmask(SIG_BLOCK, &only, NULL);
}

/*
 * A terminal signals the whole group, so the child has its own copy. But only the leader of the
 * session hears of a hang-up. A signal from the child is not sent back to it.
 */
static bool is_for_child(const siginfo_t *info, pid_t child)
{
	int number = info->si_signo;

	if (info->si_code <= 0)
		return info->si_pid != child;
	if (number == SIGHUP || number == SIGCONT)
		return getsid(0) == getpid();
	/* A timer that was set before we began is the command's, as it would be after exec(). */
	if (number == SIGALRM || number == SIGVTALRM || number == SIGPROF)
		return true;
	return number != SIGCHLD && getpgid(child) != getpgrp();
}

static void pass_on(const siginfo_t *info, pid_t child)
{
	int number = info->si_signo;

	if (is_for_child(info, child) && info->si_code == SI_QUEUE)
		sigqueue(child, number, info->si_value);
	else if (is_for_child(info, child))
		kill(child, number);
	/* A shell waits for the process that it started to stop. */
	if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU)
		suffer(number);
}

static int die_of(int number)
{
	/* The child has dumped its core, which ours must not overwrite. */
	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	suffer(number);
	/* The first process of a container cannot be killed from within. */
	return 128 + number;
}

static int await(pid_t child, const sigset_t *all)
{
	siginfo_t info;
	pid_t ended;
	int status;

	/* The first process of a container inherits orphans, so we wait for any child. */
	while ((ended = waitpid(-1, &status, WNOHANG)) != child) {
		if (ended < 0)
			return -errno;
		if (!ended && sigwaitinfo(all, &info) > 0)
			pass_on(&info, child);
	}
	return WIFSIGNALED(status) ? die_of(WTERMSIG(status)) : WEXITSTATUS(status);
}

int cli_supervise(int (*start)(char **command), char **command)
{
	struct sigaction on_child;
	sigset_t all, mask;
	pid_t parent = getpid(), child;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &mask);
	/* If this signal were ignored, the child's status would be thrown away. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &on_child);
	child = fork();
	if (child < 0)
		return -errno;
	if (!child) {
		/* SIGKILL cannot be passed on, so the kernel is asked to do that. */
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		if (getppid() != parent)
			raise(SIGKILL);
		sigaction(SIGCHLD, &on_child, NULL);
		sigprocmask(SIG_SETMASK, &mask, NULL);
		_exit(start(command));
	}
	/* The other end of a pipe must see it close when the command closes it. */
	close(STDIN_FILENO);
	close(STDOUT_FILENO);
	return await(child, &all);
}
