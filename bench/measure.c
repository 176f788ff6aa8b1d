/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Makes one measurement between two pinned processes, and prints one number. bench/run drives it.
 */
#include <fcntl.h>
#include <getopt.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

static const struct measurement {
	const char *name;
	double (*run)(const struct bench *bench);
	const char *result;
} measurements[] = {
	{ "tcp-latency", tcp_latency, "microseconds, one way" },
	{ "tcp-stream", tcp_stream, "messages a second" },
	{ "tcp-connect", tcp_connect_rate, "connections a second" },
	{ "send-latency", send_latency, "microseconds, one way" },
	{ "write-latency", write_latency, "microseconds, one way" },
	{ "write-stream", write_rate, "messages a second" },
	{ "read-stream", read_rate, "messages a second" },
	{ "send-stream", send_rate, "messages a second" },
	{ "ping-pongs", ping_pong_rate, "round trips a second, over all connections" },
	{ "threads", threads_rate, "messages a second, over all threads" },
	{ "connect", connect_rate, "connections a second" },
	{ "register", register_rate, "regions registered and deregistered a second" },
	{ "idle-memory", idle_memory, "bytes a connection" },
	{ "idle-hold", idle_hold, "an empty line, and then it waits for its input to end" },
	{ "idle-wakeups", idle_wakeups, "wake-ups a second" },
};

static _Noreturn void usage(void)
{
	fputs("Usage: measure NAME [--size N] [--connections N] [--regions N] [--seconds S]\n"
	      "         [--percentile P] [--spin] [--bulk] [--client-cpu N] [--server-cpu N]\n"
	      "         [--threads 1|2] [--host IPV4] [--server-netns FILE]\n\n",
	      stderr);
	for (size_t i = 0; i < ARRAY_SIZE(measurements); i++)
		fprintf(stderr, "  %-15s%s\n", measurements[i].name, measurements[i].result);
	exit(2);
}

static double number(double least, double most)
{
	char *end;
	double value = strtod(optarg, &end);

	if (end != optarg && !*end && value >= least && value <= most)
		return value;
	fprintf(stderr, "measure: '%s' is not a number from %g to %g\n", optarg, least, most);
	exit(2);
}

static const struct measurement *parse(int argc, char **argv, struct bench *bench,
				       const char **server_netns)
{
	static const struct option options[] = {
		{ "size", 1, NULL, 's' },
		{ "connections", 1, NULL, 'c' },
		{ "regions", 1, NULL, 'r' },
		{ "seconds", 1, NULL, 't' },
		{ "percentile", 1, NULL, 'p' },
		{ "spin", 0, NULL, 'S' },
		{ "bulk", 0, NULL, 'b' },
		{ "client-cpu", 1, NULL, '0' },
		{ "server-cpu", 1, NULL, '1' },
		{ "host", 1, NULL, 'h' },
		{ "server-netns", 1, NULL, 'n' },
		{ "threads", 1, NULL, 'T' },
		{ 0 },
	};

	for (int letter; (letter = getopt_long(argc, argv, "", options, NULL)) != -1;) {
		if (letter == 's')
			bench->size = (uint32_t)number(1, 1 << 30);
		else if (letter == 'c')
			bench->connections = (uint32_t)number(1, 1e6);
		else if (letter == 'r')
			bench->regions = (uint32_t)number(1, 1e7);
		else if (letter == 'T')
			bench->threads = (uint32_t)number(1, 2);
		else if (letter == 't')
			bench->seconds = number(0.001, 3600);
		else if (letter == 'p')
			bench->percentile = number(0, 100);
		else if (letter == 'S')
			bench->spin = true;
		else if (letter == 'b')
			bench->bulk = true;
		else if (letter == '0' || letter == '1')
			bench->cpus[letter - '0'] = (int)number(0, CPU_SETSIZE - 1);
		else if (letter == 'h')
			bench->host = optarg;
		else if (letter == 'n')
			*server_netns = optarg;
		else
			usage();
	}
	for (size_t i = 0; optind == argc - 1 && i < ARRAY_SIZE(measurements); i++) {
		if (strcmp(argv[optind], measurements[i].name) == 0)
			return &measurements[i];
	}
	usage();
}

static void take_place(const struct bench *bench, const char *server_netns)
{
	struct rlimit files;

	pin_thread(bench->cpus[bench->server]);
	must(getrlimit(RLIMIT_NOFILE, &files), "getrlimit");
	files.rlim_cur = files.rlim_max;
	must(setrlimit(RLIMIT_NOFILE, &files), "setrlimit");
	if (bench->server && server_netns) {
		int netns = (int)must(open(server_netns, O_RDONLY), "--server-netns");

		must(setns(netns, CLONE_NEWNET), "setns");
	}
}

/* Ends the client if the server fails, since a client that spins on memory would never notice. */
static void on_server_exit(int signal_number, siginfo_t *info, void *context)
{
	if (info->si_code != CLD_EXITED || info->si_status)
		_exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
	struct bench bench = { .size = 64,
			       .connections = 1,
			       .regions = 1,
			       .threads = 1,
			       .cpus = { 0, 1 },
			       .seconds = 1,
			       .percentile = 50,
			       .host = "127.0.0.1" };
	const char *server_netns = NULL;
	const struct measurement *measurement = parse(argc, argv, &bench, &server_netns);
	struct sigaction action = { .sa_sigaction = on_server_exit,
				    .sa_flags = SA_SIGINFO | SA_RESTART | SA_NOCLDSTOP };
	int control[2], status;
	double result;

	must(socketpair(AF_UNIX, SOCK_STREAM, 0, control), "socketpair");
	sigaction(SIGCHLD, &action, NULL);
	bench.server = must(fork(), "fork") == 0;
	bench.control = control[bench.server];
	close(control[!bench.server]);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	take_place(&bench, server_netns);

	result = measurement->run(&bench);
	/* Each process has made its one measurement, and leaves the tidying to the kernel. */
	meet(&bench);
	if (bench.server)
		_exit(EXIT_SUCCESS);
	if (wait(&status) < 0 || status)
		die("the server failed");
	printf("%.9g\n", result);
	fflush(stdout);
	_exit(EXIT_SUCCESS);
}
