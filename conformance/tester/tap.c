/* SPDX-License-Identifier: BSD-2-Clause */
#include "tap.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "link.h"
#include "octets.h"

/* These must follow the C library's headers, whose definitions they then leave alone. */
#include <linux/ethtool.h>
#include <linux/if_tun.h>
#include <linux/ipv6.h>
#include <linux/sockios.h>

#define TAP_NAME "tap0"

enum {
	TIMEOUTS_TO_START = 60, /* by default, five minutes for a machine to boot */
	RETRY_MS = 10,
	ARP_RETRY_MS = 1000
};

/* The command's shell, which leads a process group. */
static pid_t shell;

static const char *failure(const char *what)
{
	return text("cannot %s: %s", what, strerror(errno));
}

static bool write_file(const char *path, const char *content)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	bool written = fd >= 0 && write(fd, content, strlen(content)) >= 0;

	if (fd >= 0)
		close(fd);
	return written;
}

/* In a user namespace the command must be root, or it would lose the right to attach. */
static bool enter_namespace(void)
{
	const char *user = text("0 %u 1", geteuid()), *group = text("0 %u 1", getegid());

	if (!unshare(CLONE_NEWNET))
		return true;
	return !unshare(CLONE_NEWUSER | CLONE_NEWNET) && write_file("/proc/self/uid_map", user) &&
	       write_file("/proc/self/setgroups", "deny") &&
	       write_file("/proc/self/gid_map", group);
}

/* The interface outlasts this descriptor, so that the command can attach by its name. */
static bool make_interface(void)
{
	struct ifreq request = { .ifr_name = TAP_NAME, .ifr_flags = IFF_TAP | IFF_NO_PI };
	int fd = open("/dev/net/tun", O_RDWR | O_CLOEXEC);
	bool made = fd >= 0 && !ioctl(fd, TUNSETIFF, &request) && !ioctl(fd, TUNSETPERSIST, 1UL);

	if (fd >= 0)
		close(fd);
	return made;
}

static bool bring_up(int fd, const char *name)
{
	struct ifreq request = { .ifr_flags = IFF_UP };

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	return !ioctl(fd, SIOCSIFFLAGS, &request);
}

static bool set_address(int fd, const union endpoint *address)
{
	const union endpoint mask = { .v4 = { AF_INET, .sin_addr = { htonl(0xffffff00) } } };
	struct ifreq request = { .ifr_name = TAP_NAME, .ifr_addr = address->any };

	if (!is_ipv4(address)) {
		struct in6_ifreq v6 = { address->v6.sin6_addr, 64, (int)if_nametoindex(TAP_NAME) };

		/* No one else is there, and the search for a duplicate would take a second. */
		write_file("/proc/sys/net/ipv6/conf/" TAP_NAME "/accept_dad", "0");
		return !ioctl(fd, SIOCSIFADDR, &v6);
	}
	if (ioctl(fd, SIOCSIFADDR, &request))
		return false;
	request.ifr_netmask = mask.any;
	return !ioctl(fd, SIOCSIFNETMASK, &request);
}

/* The kernel gives a neighbour three tries, and a slow device needs longer for each. */
static void scale_address_resolution(const union endpoint *address)
{
	write_file(text("/proc/sys/net/%s/neigh/" TAP_NAME "/retrans_time_ms",
			is_ipv4(address) ? "ipv4" : "ipv6"),
		   text("%zu", smaller(real_ms(ARP_RETRY_MS), INT32_MAX / ARP_RETRY_MS)));
}

static bool configure(const union endpoint *address)
{
	int fd = socket(address->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool done =
		fd >= 0 && bring_up(fd, "lo") && bring_up(fd, TAP_NAME) && set_address(fd, address);

	if (fd >= 0)
		close(fd);
	return done;
}

static uint8_t *last_byte(union endpoint *e)
{
	return (uint8_t *)address_of(e) + address_len(e) - 1;
}

static bool suits_a_device(union endpoint *e)
{
	const struct in6_addr *v6 = &e->v6.sin6_addr;
	uint8_t first = *(const uint8_t *)address_of(e);

	if (is_ipv4(e))
		return first && first != IN_LOOPBACKNET && first < 224 && *last_byte(e) % 255;
	return first && !IN6_IS_ADDR_MULTICAST(v6) && !IN6_IS_ADDR_LINKLOCAL(v6);
}

static void export_address(const char *name, const union endpoint *e)
{
	char address[INET6_ADDRSTRLEN];

	setenv(name, inet_ntop(e->any.sa_family, address_of(e), address, sizeof(address)), 1);
}

/*
 * The command has a process group of its own, so Ctrl-C spares it until the reports are written.
 * Its output goes to stderr, so that stdout holds the results alone.
 */
static bool start_command(const char *command)
{
	shell = fork();
	if (!shell) {
		setpgid(0, 0);
		prctl(PR_SET_PDEATHSIG, SIGUSR1);
		dup2(STDERR_FILENO, STDOUT_FILENO);
		/* If the tester is killed, the shell gets that signal, and ends its group. */
		execl("/bin/sh", "sh", "-c",
		      "trap 'kill 0' USR1; sh -c \"$0\" & wait $! 2>/dev/null", command,
		      (char *)NULL);
		_exit(127);
	}
	if (shell > 0)
		setpgid(shell, shell);
	return shell > 0;
}

const char *tap_start(const char *host, const char *command)
{
	union endpoint device = { 0 }, tester;
	const char *problem = link_resolve(host, &device);

	if (problem)
		return problem;
	if (!suits_a_device(&device))
		return text("%s cannot be a device's address on a link; try 192.0.2.2", host);
	tester = device;
	*last_byte(&tester) = *last_byte(&device) == 1 ? 2 : 1;
	if (!enter_namespace())
		return failure("make a network namespace, which needs root or user namespaces");
	if (!make_interface())
		return failure("make a TAP interface with /dev/net/tun");
	if (!configure(&tester))
		return failure("give the TAP interface its address");
	scale_address_resolution(&tester);
	setenv("SOFTRNIC_TAP", TAP_NAME, 1);
	export_address("SOFTRNIC_TESTER_ADDRESS", &tester);
	export_address("SOFTRNIC_DEVICE_ADDRESS", &device);
	return start_command(command) ? NULL : failure("start the command");
}

/* The shell is not reaped, so that its number stays that of its group. */
static void stop_if_ended(void)
{
	siginfo_t info = { 0 };

	if (!waitid(P_PID, (id_t)shell, &info, WEXITED | WNOHANG | WNOWAIT) && info.si_pid)
		stop("device.unreachable", "that the command keeps running",
		     text("%s %d", info.si_code == CLD_EXITED ? "exit status" : "signal",
			  info.si_status));
}

static bool is_attached(void)
{
	struct ethtool_value carrier = { .cmd = ETHTOOL_GLINK };
	struct ifreq request = { .ifr_name = TAP_NAME, .ifr_data = (char *)&carrier };
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool attached = !ioctl(fd, SIOCETHTOOL, &request) && carrier.data;

	if (fd >= 0)
		close(fd);
	return attached;
}

/* Returns NULL, or why not. If the agent is elsewhere, a refusal shows that the device is up. */
static const char *try_port(void)
{
	bool answers = link_dial(trial_settings.port, (struct link_options){ .control = true }) ||
		       (trial_settings.control && errno == ECONNREFUSED);
	const char *why = answers ? NULL : strerror(errno);

	links_close();
	return why;
}

void tap_await_device(void)
{
	uint64_t deadline = in_ms(TIMEOUTS_TO_START * trial_settings.timeout_ms);

	for (;; pause_ms(RETRY_MS)) {
		const char *why = is_attached() ? try_port() : "nothing has attached to " TAP_NAME;

		if (!why)
			return;
		stop_if_ended();
		if (clock_us() > deadline)
			stop("device.unreachable", "that the device answers", why);
	}
}

/* A simulator gets the time to write out its waveforms, even if its shell ends first. */
void tap_stop(void)
{
	uint64_t deadline = in_ms(trial_settings.timeout_ms);
	pid_t reaped;

	if (shell <= 0)
		return;
	prctl(PR_SET_CHILD_SUBREAPER, 1UL);
	kill(-shell, SIGTERM);
	while ((reaped = waitpid(-shell, NULL, WNOHANG)) >= 0) {
		if (reaped)
			continue;
		if (clock_us() > deadline)
			kill(-shell, SIGKILL);
		usleep(1000 * RETRY_MS);
	}
	shell = 0;
}
