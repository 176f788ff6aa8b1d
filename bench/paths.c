/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Usage: paths stat|read|list|start SECONDS
 *
 * Prints the microseconds that one use of ordinary files takes. `softrnic run` looks at every path,
 * and this shows what that costs.
 */
#include <dirent.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static bool use_stat(void)
{
	struct stat status;

	return !stat("/etc/passwd", &status) && stat("/usr/lib/no-such-library.so.1", &status);
}

static bool use_read(void)
{
	int fd = open("/etc/passwd", O_RDONLY);
	struct stat status;
	char bytes[64];

	return !fstat(fd, &status) && read(fd, bytes, sizeof(bytes)) > 0 && !close(fd);
}

static bool use_list(void)
{
	DIR *folder = opendir("/etc");

	while (folder && readdir(folder))
		continue;
	return folder && !closedir(folder);
}

static bool use_start(void)
{
	char name[] = "/bin/true";
	pid_t child;
	int status;

	return !posix_spawn(&child, name, NULL, NULL, (char *[]){ name, NULL }, environ) &&
	       waitpid(child, &status, 0) == child && !status;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* The fastest batch counts, since the rest have shared the processor. */
static int measure(bool (*use)(void), int batch, double seconds)
{
	double best = seconds + 1, end = now() + seconds, start, taken;

	do {
		start = now();
		for (int i = 0; i < batch; i++) {
			if (!use()) {
				perror("paths");
				return 1;
			}
		}
		taken = now() - start;
		best = taken < best ? taken : best;
	} while (start + taken < end);
	printf("%f\n", best * 1e6 / batch);
	return 0;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		bool (*use)(void);
		int batch;
	} uses[] = {
		{ "stat", use_stat, 200 },
		{ "read", use_read, 200 },
		{ "list", use_list, 10 },
		{ "start", use_start, 1 },
	};

	for (size_t i = 0; argc == 3 && i < sizeof(uses) / sizeof(uses[0]); i++)
		if (strcmp(argv[1], uses[i].name) == 0)
			return measure(uses[i].use, uses[i].batch, strtod(argv[2], NULL));
	fputs("Usage: paths stat|read|list|start SECONDS\n", stderr);
	return 2;
}
