/* SPDX-License-Identifier: BSD-2-Clause */
/* The course's workbench: a client does what the command line says to a server, and traces it. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pair.h"

#define TRACE "lab.pcapng"
#define REGION 4096
#define RECEIVE 1024
#define STEPS_MAX 32
#define PATIENCE_MS 20000

static const char usage[] =
	"Usage: lab WORD...\n"
	"Connects a client to a server, posts the steps, and writes the trace " TRACE ".\n\n"
	"Steps:\n"
	"  send:SIZE             Send to one of the server's 1024-byte receives\n"
	"  write:SIZE[@OFFSET]   Write to the server's 4096-byte region\n"
	"  read:SIZE[@OFFSET]    Read from it\n"
	"  fence                 the next step waits for the Reads before it\n"
	"  wrong-stag            the next step uses an STag that the server never gave out\n"
	"Setup:\n"
	"  hello=TEXT            the client's private data\n"
	"  ird=N                 the server's IRD (default 4)\n"
	"  receives=N            how many receives the server posts (default 8)\n"
	"  reject                the server refuses the connection\n"
	"  greet                 the server posts a Send as soon as it can\n";

static struct step {
	const char *word;
	struct rnic_sge sge;
	struct rnic_send_wr wr;
} steps[STEPS_MAX + 1];

static size_t step_count;
static const char *hello = "";
static unsigned long ird = 4, receives = 8;
static bool reject, greet;
static int client_alive[2]; /* a pipe, which ends when the client does */

static void fill(char *buffer, size_t size, const char *text)
{
	for (size_t i = 0; i < size; i++)
		buffer[i] = text[i % strlen(text)];
}

static void tell_terminate(struct end *end)
{
	char sentence[RNIC_SENTENCE_MAX];

	if (rnic_describe_terminate(end->qp, sentence, sizeof(sentence)) > 0)
		say("%s", sentence);
}

static void post_receive(struct end *end, struct rnic_sge sge, uint64_t number)
{
	struct rnic_recv_wr recv = { .wr_id = number, .sg_list = &sge, .num_sge = 1 };

	check(rnic_post_recv(end->qp, &recv, NULL));
}

static void answer(struct end *end, uint32_t stag)
{
	static const char greeting[] = "Welcome";
	char offer[32];
	struct rnic_conn_param param = { .private_data = offer, .ird = ird };
	struct rnic_sge sge = { (uintptr_t)greeting, sizeof(greeting), 0 };
	struct rnic_send_wr send = { .sg_list = &sge, .num_sge = 1, .flags = RNIC_SEND_INLINE };

	param.private_data_len = reject ? snprintf(offer, sizeof(offer), "Not today")
					: snprintf(offer, sizeof(offer), "STag 0x%08x", stag);
	check(rnic_get_request(end->listener, &end->id, PATIENCE_MS));
	if (greet)
		check(rnic_post_send(end->qp, &send, NULL));
	if (reject)
		check(rnic_reject(end->id, &param));
	else if (rnic_accept(end->id, end->qp, &param))
		say("%s", rnic_last_error());
}

static void server(struct end *end)
{
	static char region[REGION], inboxes[STEPS_MAX][RECEIVE];
	struct rnic_sge inbox =
		register_buffer(end, inboxes, sizeof(inboxes), RNIC_ACCESS_LOCAL_WRITE);
	struct rnic_mr *offered;
	struct rnic_wc wc;
	char byte;

	fill(region, sizeof(region), "Pack my box with five dozen liquor jugs. ");
	check(rnic_reg_mr(end->pd, region, sizeof(region),
			  RNIC_ACCESS_LOCAL_WRITE | RNIC_ACCESS_REMOTE_WRITE |
				  RNIC_ACCESS_REMOTE_READ | RNIC_ACCESS_ZERO_BASED,
			  &offered));
	for (size_t i = 0; i < receives; i++)
		post_receive(end, (struct rnic_sge){ (uintptr_t)inboxes[i], RECEIVE, inbox.stag },
			     i + 1);
	answer(end, rnic_mr_stag(offered));

	/* From here the server's program does nothing: its RNIC serves the client alone. */
	close(client_alive[1]);
	expect(read(client_alive[0], &byte, 1) == 0, "the client to end");
	while (rnic_poll_cq(end->cq, 1, &wc) == 1) {
		if (wc.status == RNIC_WC_SUCCESS)
			say("receive %d completes with %u bytes", (int)wc.wr_id, wc.byte_len);
		else if (wc.status != RNIC_WC_FLUSH_ERR)
			say("receive %d completes: %s", (int)wc.wr_id,
			    rnic_wc_status_str(wc.status));
	}
	say("my region starts \"%.40s\"", region);
	check(rnic_dereg_mr(offered));
}

/* Returns whether the server accepted, and the STag that it offers. */
static bool ask(struct end *end, uint32_t *stag)
{
	struct rnic_conn_param param = { hello, strlen(hello), .ird = 4, .ord = 4 };
	struct rnic_id_attr attr;

	check(rnic_create_id(end->device, NULL, NULL, &end->id));
	check(rnic_resolve_addr(end->id, "127.0.0.1", end->port));
	if (rnic_connect(end->id, end->qp, &param)) {
		say("%s", rnic_last_error());
		expect(reject, "a connection");
		return false;
	}
	check(rnic_query_id(end->id, &attr));
	*stag = strtoul((char *)attr.private_data + strlen("STag "), NULL, 16);
	return true;
}

static void await_completions(struct end *end)
{
	struct rnic_id_attr attr;
	struct rnic_wc wc;

	check(rnic_query_id(end->id, &attr));
	/* With no RTR and no step, the server may never send. */
	if (greet && !step_count && !attr.rtr && rnic_wait_cq(end->cq, 1, &wc, 1000) == 0) {
		say("no greeting after a second");
		return;
	}
	for (size_t i = 0; i < step_count + greet; i++) {
		wc = next_completion(end);
		say("%s completes: %s",
		    wc.opcode & RNIC_WC_RECV ? "the receive for the greeting"
					     : steps[wc.wr_id].word,
		    rnic_wc_status_str(wc.status));
	}
}

static void client(struct end *end)
{
	static struct {
		char out[2 * REGION], in[2 * REGION];
	} memory;
	struct rnic_sge own = register_buffer(end, &memory, sizeof(memory),
					      RNIC_ACCESS_LOCAL_WRITE | RNIC_ACCESS_ZERO_BASED);
	uint32_t stag;

	fill(memory.out, sizeof(memory.out), "The quick brown fox jumps over the lazy dog. ");
	if (greet)
		post_receive(end, (struct rnic_sge){ sizeof(memory.out), RECEIVE, own.stag }, 0);
	if (!ask(end, &stag))
		return;
	for (struct step *step = steps; step < steps + step_count; step++) {
		step->sge.addr = step->wr.opcode == RNIC_WR_RDMA_READ ? sizeof(memory.out) : 0;
		step->sge.stag = own.stag;
		step->wr.remote_stag ^= stag;
		step->wr.next = step + 1 < steps + step_count ? &step[1].wr : NULL;
	}
	if (step_count)
		check(rnic_post_send(end->qp, &steps[0].wr, NULL));
	await_completions(end);
	/* After a Terminate this fails, and the Terminate says more. */
	rnic_disconnect(end->id);
	tell_terminate(end);
}

/* Reads the number that follows @prefix at *@text, and steps over both. */
static bool take_number(const char **text, const char *prefix, unsigned long most,
			unsigned long *number)
{
	const char *digits = *text + strlen(prefix);
	char *end;

	if (strncmp(*text, prefix, strlen(prefix)) != 0 || *digits < '0' || *digits > '9')
		return false;
	*number = strtoul(digits, &end, 10);
	*text = end;
	return *number <= most;
}

static bool take_step(const char *word, const char *prefix, enum rnic_wr_opcode opcode)
{
	struct step *step = &steps[step_count];
	unsigned long size, offset = 0;
	const char *rest = word;

	if (step_count == STEPS_MAX || !take_number(&rest, prefix, 2 * REGION, &size))
		return false;
	if (*rest && (opcode == RNIC_WR_SEND || !take_number(&rest, "@", 2 * REGION, &offset)))
		return false;
	step->word = word;
	step->sge.length = size;
	step->wr.wr_id = step_count++;
	step->wr.sg_list = &step->sge;
	step->wr.num_sge = 1;
	step->wr.opcode = opcode;
	step->wr.flags |= RNIC_SEND_SIGNALED;
	step->wr.remote_addr = offset;
	return !*rest;
}

static bool take_word(const char *word)
{
	const char *rest = word;

	if (strcmp(word, "fence") == 0)
		steps[step_count].wr.flags = RNIC_SEND_FENCE;
	else if (strcmp(word, "wrong-stag") == 0)
		steps[step_count].wr.remote_stag = 0xff; /* the bits to flip: the key */
	else if (strcmp(word, "reject") == 0)
		reject = true;
	else if (strcmp(word, "greet") == 0)
		greet = true;
	else if (strncmp(word, "hello=", strlen("hello=")) == 0)
		hello = word + strlen("hello=");
	else if (take_number(&rest, "ird=", STEPS_MAX, &ird))
		return ird && !*rest;
	else if (take_number(&rest, "receives=", STEPS_MAX, &receives))
		return !*rest;
	else
		return take_step(word, "send:", RNIC_WR_SEND) ||
		       take_step(word, "write:", RNIC_WR_RDMA_WRITE) ||
		       take_step(word, "read:", RNIC_WR_RDMA_READ);
	return true;
}

/* Only the client traces, so that the lessons always have its point of view. */
static void trace_the_client(void)
{
	expect(!unlink(TRACE) || errno == ENOENT, "to replace " TRACE);
	setenv("SOFTRNIC_TRACE", TRACE, 1);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		if (strcmp(argv[i], "--help") == 0)
			return fputs(usage, stdout) < 0;
		if (!take_word(argv[i])) {
			fprintf(stderr,
				"lab: cannot take '%s' (at most %d steps, of up to %d bytes)\n%s",
				argv[i], STEPS_MAX, 2 * REGION, usage);
			return 2;
		}
	}
	expect(pipe(client_alive) == 0, "a pipe");
	pthread_atfork(NULL, NULL, trace_the_client);
	return run_pair(server, client);
}
