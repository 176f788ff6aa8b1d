/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "io/pool.h"
#include "link.h"
#include "session.h"

#define SKIPPED 77
#define ROUND_SECONDS 60
#define LONGEST_LIFE_MS 2000
/* For threads' stacks and the allocator's own needs. Staging buffers are allowed for apart. */
#define RESIDENT_SLACK_KIB (16 * 1024)

static struct link wire = { .loss_permille = 5 };
static uint64_t random_state;
static pid_t nodes[NODES];
static unsigned int kills;

/* The socket stays open, so that no other program gets the port while its node is dead. */
static void reserve_port(int number)
{
	struct sockaddr_in *address = &board->addresses[number];
	socklen_t size = sizeof(*address);
	int fd;

	address->sin_family = AF_INET;
	address->sin_addr = link_enter(&wire, number & 1);
	fd = socket(AF_INET, SOCK_STREAM, 0);
	require(!bind(fd, (struct sockaddr *)address, size));
	require(!getsockname(fd, (struct sockaddr *)address, &size));
	require(!setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)));
}

static void start_node(int number)
{
	uint64_t seed = random_next(&random_state);
	pid_t parent = getpid();

	fflush(stdout);
	nodes[number] = fork();
	require(nodes[number] >= 0);
	if (nodes[number])
		return;
	require(!prctl(PR_SET_PDEATHSIG, SIGKILL) && getppid() == parent);
	link_enter(&wire, number & 1);
	node_run(number, seed);
}

static void kill_node(int number)
{
	int status;

	require(!kill(nodes[number], SIGKILL));
	require(waitpid(nodes[number], &status, 0) == nodes[number]);
	if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL || board->failed)
		die("a node has failed");
	nodes[number] = 0;
}

/* Carries packets for a moment. No node may end before it is told to. */
static void tick(void)
{
	link_carry(&wire, 10);
	for (int number = 0, status; number < NODES; number++) {
		if (!nodes[number] || waitpid(nodes[number], &status, WNOHANG) <= 0)
			continue;
		if (status || !board->over)
			die("node %d has failed, with wait status %#x", number, status);
		nodes[number] = 0;
	}
}

/* However slow the machine, each round has both a kill and some work of each survivor's. */
static void work(uint64_t ms)
{
	uint64_t end = now_ms() + ms, before = board->reports[0].tally.calm;

	board->resting = false;
	do {
		uint64_t then = now_ms() + random_below(&random_state, LONGEST_LIFE_MS / 2);
		int victim = SURVIVORS + random_below(&random_state, NODES - SURVIVORS);

		while (now_ms() < then)
			tick();
		kill_node(victim);
		start_node(victim);
		kills++;
		require(now_ms() < end + PATIENCE_MS);
	} while (now_ms() < end || board->reports[0].tally.calm == before);
}

static void rest(void)
{
	board->resting = true;
	board->round++;
	for (int number = 0; number < SURVIVORS; number++)
		while (board->reports[number].round != board->round)
			tick();
}

static void check_round(uint64_t seconds)
{
	static struct usage first[SURVIVORS];

	printf("%5" PRIu64 " s", seconds);
	for (int number = 0; number < SURVIVORS; number++) {
		const struct usage *usage = &board->reports[number].usage;
		size_t staging_kib = usage->staging_buffers * (IO_BUFFER_SIZE / 1024);

		printf("   node %d: %zu B + %zu buffers, %zu KiB resident, %zu fds", number,
		       usage->heap, usage->staging_buffers, usage->resident_kib,
		       usage->descriptors);
		if (!first[number].resident_kib)
			first[number] = *usage;
		/* A sanitizer keeps what is freed. */
		require(SANITIZED || usage->resident_kib <= first[number].resident_kib +
								    staging_kib +
								    RESIDENT_SLACK_KIB);
	}
	printf("\n");
}

static void print_summary(void)
{
	for (int number = 0; number < SURVIVORS; number++) {
		const struct tally *sums = &board->reports[number].tally;

		printf("node %d: %" PRIu64 " connections (%" PRIu64 " broken, %" PRIu64
		       " that had to succeed), %" PRIu64 " regions, %" PRIu64 " requests (%" PRIu64
		       " in error), %" PRIu64 " MiB verified\n",
		       number, sums->connections, sums->broken, sums->calm, sums->regions,
		       sums->requests, sums->failed, sums->bytes >> 20);
	}
	printf("%u kills; %" PRIu64 " packets carried, %" PRIu64 " dropped\n", kills, wire.carried,
	       wire.dropped);
	printf("Passed: each request completed once, and memory and descriptors are flat.\n");
}

static bool parse(const char *text, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, 10);
	return *text >= '0' && *text <= '9' && !*end && !errno;
}

static void soak(uint64_t seconds)
{
	uint64_t pattern_seed = 1;

	for (size_t i = 0; i < sizeof(pattern); i++)
		pattern[i] = (uint8_t)(1 + random_below(&pattern_seed, 255));
	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	require(board != MAP_FAILED);
	board->resting = true;
	for (int number = 0; number < NODES; number++)
		reserve_port(number);
	for (int number = 0; number < NODES; number++)
		start_node(number);
	rest();
	check_round(0);
	for (uint64_t done = 0, length; done < seconds; done += length) {
		length = min(seconds - done, ROUND_SECONDS);
		work(length * 1000);
		rest();
		check_round(done + length);
	}
	for (int number = SURVIVORS; number < NODES; number++)
		kill_node(number);
	board->over = true;
	while (nodes[0] || nodes[1])
		tick();
	print_summary();
}

int main(int argc, char **argv)
{
	const char *seed = getenv("SOFTRNIC_TEST_SEED");
	uint64_t seconds;

	random_state = now_ms() * 65537 + getpid();
	wire.loopback = argc == 3 && strcmp(argv[2], "--loopback") == 0;
	if (argc != 2 + wire.loopback || !parse(argv[1], &seconds) || !seconds ||
	    seconds > UINT32_MAX || (seed && *seed && !parse(seed, &random_state))) {
		fprintf(stderr, "Usage: [SOFTRNIC_TEST_SEED=NUMBER] soak SECONDS [--loopback]\n");
		return 2;
	}
	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("SOFTRNIC_TEST_SEED=%" PRIu64 "\n", random_state);
	wire.random = random_next(&random_state);
	if (!link_open(&wire)) {
		printf("skipped: cannot make network namespaces with TUN devices (%s); --loopback does"
		       " without them\n",
		       strerror(errno));
		return SKIPPED;
	}
	soak(seconds);
	return 0;
}
