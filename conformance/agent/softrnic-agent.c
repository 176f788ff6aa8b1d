/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * softrnic-agent: drives the device under test for `softrnic conform`.
 *
 * Copy this one file to the host of the device, and there:
 *
 *	cc -o softrnic-agent softrnic-agent.c -lrdmacm -libverbs
 *	./softrnic-agent --bind ADDRESS-OF-THE-RNIC
 *
 * It makes the verbs calls that the tester names, one a line, and judges nothing. Each control
 * connection gets a process of its own, so no case inherits the state, or the hang, of another.
 * docs/conformance-agent.md describes the protocol.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <arpa/inet.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum {
	PROTOCOL = 1,
	MEMORY_SIZE = 16 << 20, /* touched, and pinned, only where a case needs it */
	MAX_CHUNK = 32768,
	MAX_OBJECTS = 64,
	MAX_QUEUE_DEPTH = 128,
	RESOLVE_MS = 2000,
	/* A call that is stuck in a driver ends its session this long after the tester gives up. */
	STUCK_SECONDS = 600,
};

static char line[2 * MAX_CHUNK + 256];
static struct sockaddr_storage local, tester;
static const char *control;	/* NULL if the orders come to the RNIC's own address */
static uint64_t tester_timeout; /* in milliseconds */
static int queue_depth;
static uint8_t *memory;
static struct rdma_event_channel *events;
static struct ibv_context *device;
static struct ibv_comp_channel *notices;
static struct ibv_pd *pds[2];
static struct rdma_cm_id *ids[MAX_OBJECTS];
static struct ibv_mr *mrs[MAX_OBJECTS];
static struct ibv_mw *mws[MAX_OBJECTS];

/* Each command returns 0 or an errno, and adds " key=value" pairs to its answer. */
static char answer[sizeof(line)];

__attribute__((format(printf, 1, 2))) static int say(const char *format, ...)
{
	size_t used = strlen(answer);
	va_list args;

	va_start(args, format);
	vsnprintf(answer + used, sizeof(answer) - used, format, args);
	va_end(args);
	return 0;
}

static int say_bytes(const uint8_t *bytes, size_t len)
{
	char *end;

	say(" data=");
	end = answer + strlen(answer);
	for (size_t i = 0; bytes && i < len; i++) {
		*end++ = "0123456789abcdef"[bytes[i] >> 4];
		*end++ = "0123456789abcdef"[bytes[i] & 15];
	}
	*end = '\0';
	return 0;
}

static const char *field(const char *key)
{
	size_t len = strlen(key);

	for (const char *at = strchr(line, ' '); at; at = strchr(at + 1, ' '))
		if (!strncmp(at + 1, key, len) && at[len + 1] == '=')
			return at + len + 2;
	return "";
}

static uint64_t number(const char *key)
{
	return strtoull(field(key), NULL, 0);
}

static int is_word(const char *text, const char *word)
{
	return strcspn(text, " \n") == strlen(word) && !strncmp(text, word, strlen(word));
}

static size_t take_bytes(uint8_t *bytes, size_t room)
{
	const char *hex = field("data");
	size_t len = strspn(hex, "0123456789abcdef") / 2;

	len = len < room ? len : room;
	for (size_t i = 0; i < 2 * len; i++)
		bytes[i / 2] =
			bytes[i / 2] << 4 | (hex[i] <= '9' ? hex[i] - '0' : hex[i] - 'a' + 10);
	return len;
}

/* librdmacm and the calls that return pointers set errno; a few providers forget to. */
static int errno_if(int failed)
{
	if (!failed)
		return 0;
	return errno ? errno : EIO;
}

static int at_most(uint64_t value, int limit)
{
	return value < (uint64_t)limit ? (int)value : limit;
}

static int readable(int fd)
{
	struct pollfd wanted = { .fd = fd, .events = POLLIN };
	uint64_t left = number("wait");
	int found;

	while (!(found = poll(&wanted, 1, at_most(left, INT32_MAX))) && left > INT32_MAX)
		left -= INT32_MAX;
	return found == 1;
}

static int resolve_ms(void)
{
	return tester_timeout > RESOLVE_MS ? at_most(tester_timeout, INT32_MAX) : RESOLVE_MS;
}

/* These name the objects that a request refers to. dispatch() has checked that they exist. */
#define NEW (number("new") % MAX_OBJECTS)
#define ID ids[number("q") % MAX_OBJECTS]
#define MR mrs[number("mr") % MAX_OBJECTS]
#define MW mws[number("mw") % MAX_OBJECTS]
#define PD pds[number("pd") % COUNT(pds)]
#define SPAN (memory + number("off"))

/* The tester's reports record these. A value in an answer may hold no blank. */
static void say_versions(struct ibv_device_attr *attr)
{
	struct utsname host;

	attr->fw_ver[sizeof(attr->fw_ver) - 1] = '\0';
	for (char *blank = attr->fw_ver; (blank = strpbrk(blank, " \t\r\n"));)
		*blank = '_';
	say(" firmware=%s vendor=0x%x part=0x%x hardware=0x%x", attr->fw_ver, attr->vendor_id,
	    attr->vendor_part_id, attr->hw_ver);
	if (!uname(&host))
		say(" kernel=%s", host.release);
}

static int hello(void)
{
	struct rdma_cm_id *listener;
	struct ibv_device_attr attr;

	if (number("protocol") != PROTOCOL)
		return EPROTONOSUPPORT;
	memory =
		mmap(NULL, MEMORY_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	events = rdma_create_event_channel();
	((struct sockaddr_in *)&local)->sin_port = 0; /* IPv6 keeps its port in the same place */
	if (memory == MAP_FAILED || !events ||
	    rdma_create_id(events, &listener, NULL, RDMA_PS_TCP) ||
	    rdma_bind_addr(listener, (struct sockaddr *)&local))
		return errno_if(1);
	if (!listener->verbs || listener->verbs->device->transport_type != IBV_TRANSPORT_IWARP)
		return ENODEV;
	pds[0] = ibv_alloc_pd(listener->verbs);
	pds[1] = ibv_alloc_pd(listener->verbs);
	notices = ibv_create_comp_channel(listener->verbs);
	if (!pds[0] || !pds[1] || !notices || ibv_query_device(listener->verbs, &attr) ||
	    rdma_listen(listener, 8))
		return errno_if(1);
	device = listener->verbs;
	say_versions(&attr);
	queue_depth = at_most(attr.max_qp_wr, at_most(attr.max_cqe, MAX_QUEUE_DEPTH));
	return say(" device=%s port=%u base=%" PRIuPTR " ird=%d ord=%d depth=%d atomics=%d",
		   ibv_get_device_name(device->device), ntohs(rdma_get_src_port(listener)),
		   (uintptr_t)memory, attr.max_qp_rd_atom, attr.max_qp_init_rd_atom, queue_depth,
		   attr.atomic_cap != IBV_ATOMIC_NONE);
}

static int peek(void)
{
	return number("len") > MAX_CHUNK ? EMSGSIZE : say_bytes(SPAN, number("len"));
}

static int poke(void)
{
	return take_bytes(SPAN, number("len")) == number("len") ? 0 : EINVAL;
}

/* Atomics work on numbers in this host's byte order, which the tester cannot know. */
static int word(void)
{
	uint64_t value = number("set");

	if (number("len") != sizeof(value))
		return EINVAL;
	if (*field("set"))
		memcpy(SPAN, &value, sizeof(value));
	memcpy(&value, SPAN, sizeof(value));
	return say(" value=%" PRIu64, value);
}

static unsigned int remote_access(void)
{
	return (number("read") ? IBV_ACCESS_REMOTE_READ : 0) |
	       (number("write") ? IBV_ACCESS_REMOTE_WRITE : 0) |
	       (number("atomic") ? IBV_ACCESS_REMOTE_ATOMIC : 0);
}

static int reg(void)
{
	unsigned int access = remote_access() | (number("bind") ? IBV_ACCESS_MW_BIND : 0);
	struct ibv_mr *mr = ibv_reg_mr(PD, SPAN, number("len"), IBV_ACCESS_LOCAL_WRITE | access);

	mrs[NEW] = mr;
	return mr ? say(" lkey=%u rkey=%u", mr->lkey, mr->rkey) : errno_if(1);
}

static int dereg(void)
{
	int err = ibv_dereg_mr(MR);

	if (!err)
		MR = NULL;
	return err;
}

static int window(void)
{
	struct ibv_mw *mw = ibv_alloc_mw(PD, IBV_MW_TYPE_2);

	mws[NEW] = mw;
	return mw ? say(" rkey=%u", ibv_inc_rkey(mw->rkey)) : errno_if(1);
}

/* A link-local address keeps the scope of the RNIC's own. */
static int take_tester_address(void)
{
	const char *given = field("address");
	char address[INET6_ADDRSTRLEN];
	void *place = &((struct sockaddr_in6 *)&tester)->sin6_addr;

	snprintf(address, sizeof(address), "%.*s", (int)strcspn(given, " \n"), given);
	tester = local;
	if (local.ss_family == AF_INET)
		place = &((struct sockaddr_in *)&tester)->sin_addr;
	return inet_pton(local.ss_family, address, place) == 1;
}

/* Without --control, the device connects only to the host that the orders come from. */
static int resolve(void)
{
	if (control && !take_tester_address())
		return EDESTADDRREQ;
	((struct sockaddr_in *)&tester)->sin_port = htons((uint16_t)number("port"));
	return errno_if(rdma_create_id(events, &ids[NEW], NULL, RDMA_PS_TCP) ||
			rdma_resolve_addr(ids[NEW], (struct sockaddr *)&local,
					  (struct sockaddr *)&tester, resolve_ms()));
}

/* A connection request takes the number in "new". */
static int event(void)
{
	struct rdma_cm_event *e;
	size_t q = 0;

	if (!readable(events->fd))
		return EAGAIN;
	if (rdma_get_cm_event(events, &e))
		return errno_if(1);
	if (e->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		ids[NEW] = e->id;
	if (e->event == RDMA_CM_EVENT_ADDR_RESOLVED && rdma_resolve_route(e->id, resolve_ms()))
		return errno_if(1);
	while (q < MAX_OBJECTS && ids[q] != e->id)
		q++;
	say(" q=%zu event=%s responder_resources=%u initiator_depth=%u", q,
	    rdma_event_str(e->event), e->param.conn.responder_resources,
	    e->param.conn.initiator_depth);
	say_bytes(e->param.conn.private_data, e->param.conn.private_data_len);
	return errno_if(rdma_ack_cm_event(e));
}

static int make_qp(void)
{
	int recv_cqe = number("cqe") ? (int)number("cqe") : queue_depth;
	struct ibv_qp_init_attr attr = {
		.send_cq = ibv_create_cq(device, queue_depth, NULL, NULL, 0),
		.recv_cq = ibv_create_cq(device, recv_cqe, NULL, notices, 0),
		.cap = { queue_depth, queue_depth, 1, 1, 0 },
		.qp_type = IBV_QPT_RC,
	};

	if (!attr.send_cq || !attr.recv_cq || rdma_create_qp(ID, PD, &attr))
		return errno_if(1);
	return say(" cqe=%d", attr.recv_cq->cqe);
}

static int start(void)
{
	uint8_t data[UINT8_MAX] = { 0 };
	struct rdma_conn_param param = {
		.private_data_len = (uint8_t)take_bytes(data, sizeof(data)),
		.responder_resources = (uint8_t)number("ird"),
		.initiator_depth = (uint8_t)number("ord"),
	};

	param.private_data = param.private_data_len ? data : NULL;
	if (is_word(line, "reject"))
		return errno_if(rdma_reject(ID, param.private_data, param.private_data_len));
	return errno_if((is_word(line, "accept") ? rdma_accept : rdma_connect)(ID, &param));
}

static int disconnect(void)
{
	return errno_if(rdma_disconnect(ID));
}

static struct ibv_sge buffer(void)
{
	return (struct ibv_sge){ (uintptr_t)SPAN, (uint32_t)number("len"),
				 (uint32_t)number("lkey") };
}

static int post_recv(void)
{
	struct ibv_sge sge = buffer();
	struct ibv_recv_wr wr = { .wr_id = number("id"), .sg_list = &sge, .num_sge = !!sge.length };
	struct ibv_recv_wr *bad;

	return ibv_post_recv(ID->qp, &wr, &bad);
}

static int describe_operation(struct ibv_send_wr *wr)
{
	static const char *const names[] = {
		[IBV_WR_SEND] = "send",
		[IBV_WR_SEND_WITH_INV] = "send-invalidate",
		[IBV_WR_RDMA_WRITE] = "write",
		[IBV_WR_RDMA_WRITE_WITH_IMM] = "write-immediate",
		[IBV_WR_RDMA_READ] = "read",
		[IBV_WR_ATOMIC_FETCH_AND_ADD] = "fetch-add",
		[IBV_WR_ATOMIC_CMP_AND_SWP] = "compare-swap",
		[IBV_WR_LOCAL_INV] = "invalidate",
		[IBV_WR_BIND_MW] = "bind",
	};

	for (size_t op = 0; op < COUNT(names); op++) {
		if (names[op] && is_word(field("op"), names[op])) {
			wr->opcode = (enum ibv_wr_opcode)op;
			return 0;
		}
	}
	return EINVAL;
}

static int post_send(void)
{
	struct ibv_sge sge = buffer();
	struct ibv_send_wr *bad, wr = {
		.wr_id = number("id"),
		.sg_list = &sge,
		.num_sge = !!sge.length,
		.send_flags = IBV_SEND_SIGNALED | (number("fence") ? IBV_SEND_FENCE : 0) |
			      (number("solicited") ? IBV_SEND_SOLICITED : 0),
		.invalidate_rkey = (uint32_t)number("rkey"),
		.wr.rdma = { number("to"), (uint32_t)number("rkey") },
	};

	if (describe_operation(&wr))
		return EINVAL;
	if (wr.opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
		wr.imm_data = htonl((uint32_t)number("operand"));
	if (wr.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD || wr.opcode == IBV_WR_ATOMIC_CMP_AND_SWP) {
		wr.wr.atomic.compare_add = number("operand");
		wr.wr.atomic.swap = number("swap");
		wr.wr.atomic.rkey = (uint32_t)number("rkey");
	}
	if (wr.opcode == IBV_WR_BIND_MW) {
		if (!MW || !MR)
			return ENOENT;
		wr.num_sge = 0;
		wr.bind_mw.mw = MW;
		wr.bind_mw.rkey = (uint32_t)number("rkey");
		wr.bind_mw.bind_info =
			(struct ibv_mw_bind_info){ MR, sge.addr, sge.length, remote_access() };
	}
	return ibv_post_send(ID->qp, &wr, &bad);
}

static uint64_t milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static int poll_cq(void)
{
	struct ibv_cq *cq = number("recv") ? ID->qp->recv_cq : ID->qp->send_cq;
	uint64_t deadline = milliseconds() + number("wait");
	struct ibv_wc wc;
	int found;

	while (!(found = ibv_poll_cq(cq, 1, &wc)) && milliseconds() < deadline)
		usleep(200);
	if (found <= 0)
		return found ? EIO : EAGAIN;
	say(" id=%" PRIu64 " status=%d", wc.wr_id, wc.status);
	if (wc.status != IBV_WC_SUCCESS)
		return say(" text=%s", ibv_wc_status_str(wc.status));
	if (wc.wc_flags & IBV_WC_WITH_IMM)
		say(" immediate=%u", ntohl(wc.imm_data));
	if (wc.wc_flags & IBV_WC_WITH_INV)
		say(" invalidated=%u", wc.invalidated_rkey);
	return say(" len=%u", wc.byte_len);
}

static int arm(void)
{
	return ibv_req_notify_cq(ID->qp->recv_cq, 1);
}

static int notified(void)
{
	struct ibv_cq *cq;
	void *context;

	if (!readable(notices->fd))
		return EAGAIN;
	if (ibv_get_cq_event(notices, &cq, &context))
		return errno_if(1);
	ibv_ack_cq_events(cq, 1);
	return 0;
}

static int dispatch(void)
{
	enum need {
		NOTHING,
		DEVICE,
		AN_ID,
		A_QP,
		AN_MR
	};
	static const struct command {
		const char *name;
		int (*run)(void);
		enum need need;
	} commands[] = {
		{ "hello", hello, NOTHING },	  { "peek", peek, DEVICE },
		{ "poke", poke, DEVICE },	  { "word", word, DEVICE },
		{ "reg", reg, DEVICE },		  { "dereg", dereg, AN_MR },
		{ "window", window, DEVICE },	  { "resolve", resolve, DEVICE },
		{ "event", event, DEVICE },	  { "qp", make_qp, AN_ID },
		{ "connect", start, A_QP },	  { "accept", start, A_QP },
		{ "reject", start, AN_ID },	  { "disconnect", disconnect, AN_ID },
		{ "recv", post_recv, A_QP },	  { "post", post_send, A_QP },
		{ "poll", poll_cq, A_QP },	  { "arm", arm, A_QP },
		{ "notified", notified, DEVICE },
	};

	if (number("off") > MEMORY_SIZE || number("len") > MEMORY_SIZE - number("off"))
		return ERANGE;
	for (const struct command *c = commands; c < commands + COUNT(commands); c++) {
		if (!is_word(line, c->name))
			continue;
		if ((c->need == NOTHING) == (device != NULL))
			return EPROTO; /* hello comes first, and once */
		if ((c->need == AN_MR && !MR) || (c->need == AN_ID && !ID) ||
		    (c->need == A_QP && (!ID || !ID->qp)))
			return ENOENT;
		errno = 0;
		return abs(c->run());
	}
	return ENOSYS;
}

static void serve(FILE *in, FILE *out)
{
	while (fgets(line, sizeof(line), in) && strchr(line, '\n')) {
		int err;

		if (is_word(line, "hello"))
			tester_timeout = number("timeout");
		answer[0] = '\0';
		alarm((unsigned int)at_most(
			STUCK_SECONDS + tester_timeout / 1000 + number("wait") / 1000, INT32_MAX));
		err = dispatch();
		alarm(0);
		if (err == EAGAIN && *field("wait"))
			fputs("none\n", out);
		else if (err)
			fprintf(out, "error text=%s\n", strerror(err));
		else
			fprintf(out, "ok%s\n", answer);
		fflush(out);
	}
}

static void serve_socket(int fd)
{
	socklen_t local_len = sizeof(local), tester_len = sizeof(tester);
	FILE *in = fdopen(fd, "r"), *out = fdopen(dup(fd), "w");
	int on = 1;

	if (!in || !out || (!control && getsockname(fd, (struct sockaddr *)&local, &local_len)) ||
	    getpeername(fd, (struct sockaddr *)&tester, &tester_len))
		return;
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	/* A slow case may leave the agent idle for any time, so TCP finds a tester that is gone. */
	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
	serve(in, out);
}

static struct addrinfo *look_up(const char *host, const char *port)
{
	struct addrinfo *found, hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	int err = getaddrinfo(host, port, &hints, &found);

	if (err) {
		fprintf(stderr, "softrnic-agent: %s: %s\n", host, gai_strerror(err));
		exit(1);
	}
	return found;
}

static int listen_on(const char *host, const char *port)
{
	struct addrinfo *found = look_up(host, port);
	struct sockaddr_in6 bound = { 0 };
	socklen_t len = sizeof(bound);
	int on = 1, fd = socket(found->ai_family, SOCK_STREAM, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    bind(fd, found->ai_addr, found->ai_addrlen) || listen(fd, 8) ||
	    getsockname(fd, (struct sockaddr *)&bound, &len)) {
		fprintf(stderr, "softrnic-agent: cannot listen on %s port %s: %s\n", host, port,
			strerror(errno));
		exit(1);
	}
	freeaddrinfo(found);
	printf("softrnic-agent: listening on %s port %u\n", host, ntohs(bound.sin6_port));
	fflush(stdout);
	return fd;
}

/* This also loads the providers once, and not in every session. */
static void require_a_device(void)
{
	struct ibv_device **list = ibv_get_device_list(NULL);

	if (!list || !list[0]) {
		fputs("softrnic-agent: this host has no RDMA device; to test softrnic itself, use "
		      "`softrnic run softrnic-agent`\n",
		      stderr);
		exit(1);
	}
	ibv_free_device_list(list);
}

static _Noreturn void usage(int status)
{
	fputs("usage: softrnic-agent [--bind ADDR] [--control ADDR] [--port N]\n\n"
	      "Drives this host's RNIC for `softrnic conform`. It asks for no password.\n\n"
	      "  --bind ADDR     an address of the RNIC (default 127.0.0.1)\n"
	      "  --control ADDR  take orders at this address instead, or on stdin if it is -\n"
	      "  --port N        the TCP port for the tester's orders, 0 to 65535 (default 7174)\n",
	      status ? stderr : stdout);
	exit(status);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "bind", required_argument, NULL, 'b' },
		{ "control", required_argument, NULL, 'c' },
		{ "port", required_argument, NULL, 'p' },
		{ "help", no_argument, NULL, 'h' },
		{ NULL, 0, NULL, 0 },
	};
	const char *host = "127.0.0.1", *port = "7174";
	int option, listener;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		if (option == 'b')
			host = optarg;
		else if (option == 'c')
			control = optarg;
		else if (option == 'p')
			port = optarg;
		else
			usage(option == 'h' ? 0 : 2);
	}
	if (optind < argc || !*port || port[strspn(port, "0123456789")] ||
	    strtoul(port, NULL, 10) > UINT16_MAX)
		usage(2);
	require_a_device();
	if (control) {
		struct addrinfo *rnic = look_up(host, "0");

		memcpy(&local, rnic->ai_addr, rnic->ai_addrlen);
		freeaddrinfo(rnic);
	}
	if (control && !strcmp(control, "-")) {
		serve(stdin, stdout);
		_exit(0);
	}
	listener = listen_on(control ? control : host, port);
	signal(SIGCHLD, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	for (;;) {
		int fd = accept(listener, NULL, NULL);
		pid_t child = fd < 0 ? -1 : fork();

		if (!child) {
			close(listener);
			serve_socket(fd);
			_exit(0); /* exiting releases every RDMA object */
		}
		if (child < 0) {
			perror("softrnic-agent: cannot start a session");
			sleep(1);
		}
		if (fd >= 0)
			close(fd);
	}
}
