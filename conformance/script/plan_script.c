/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes a plan out as a script that checks every message, completion and byte of memory. */
#include <inttypes.h>

#include "../tester/octets.h"
#include "../tester/segment.h"
#include "plan.h"

/* Within a burst, operation N names its work request wN, and its messages mN and readN. */
static struct writer {
	FILE *out;
	const struct plan *plan;
	bool several_qps;
	uint64_t used; /* has a bit for each QP */
	struct qp_state {
		uint32_t lap;
		bool dirty;    /* operations have used its region since that was last checked */
		bool holding;  /* the tester holds bytes for it */
		bool unsynced; /* no Send has followed its latest Write */
	} qps[RANDOM_MAX_QPS];
} w;

FORMATS(1) static void say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vfprintf(w.out, format, args);
	va_end(args);
}

/* Ends a statement that acts on a connection. */
static void on(uint32_t qp)
{
	if (w.several_qps)
		say(" on=qp%u", qp);
	say("\n");
}

static bool reads_source(const struct planned *op)
{
	return op->kind == TESTER_READS || op->kind == DEVICE_SENDS || op->kind == DEVICE_WRITES;
}

static bool is_posted(const struct planned *op)
{
	return (op->kind >= DEVICE_SENDS && op->kind <= DEVICE_READS) || op->kind >= DEVICE_ADDS;
}

struct atomic_numbers {
	uint64_t before, operand, compare, after;
};

static struct atomic_numbers numbers_of(const struct planned *op)
{
	struct atomic_numbers n = { .before = 1, .operand = 2, .compare = 1 };
	struct dice dice = { op->quirks[SEED] };

	if (op->quirks[SEED]) {
		n.before = roll(&dice);
		n.operand = roll(&dice);
		n.compare = n.before;
		if (one_in(&dice, 2))
			n.compare ^= UINT64_C(1) << below(&dice, 64);
	}
	n.after = op->kind == TESTER_ADDS ? n.before + n.operand
		  : n.compare == n.before ? n.operand
					  : n.before;
	return n;
}

static const char *name_of(const struct planned *op)
{
	static const char *const names[OPERATION_KINDS] = {
		[TESTER_SENDS] = "send",	 [DEVICE_SENDS] = "send",
		[TESTER_WRITES] = "write",	 [DEVICE_WRITES] = "write",
		[TESTER_READS] = "read-request", [DEVICE_READS] = "read",
		[TESTER_ADDS] = "fetch-add",	 [DEVICE_ADDS] = "fetch-add",
		[TESTER_SWAPS] = "compare-swap", [DEVICE_SWAPS] = "compare-swap",
	};

	return names[op->kind];
}

static void say_payload(const struct planned *op)
{
	if (op->quirks[SEED] && op->len)
		say(" seed=%u", op->quirks[SEED]);
	if (op->quirks[SPLIT])
		say(" split=%u", op->quirks[SPLIT]);
}

static void prepare(const struct planned *op, size_t n)
{
	struct qp_state *qp = &w.qps[op->qp];

	/* A stray write must be found before another lap covers it. */
	if (qp->dirty && qp->lap != op->lap)
		say("expect untouched mem%u\n", op->qp);
	qp->dirty = true;
	qp->lap = op->lap;
	if (op->kind == TESTER_SENDS) {
		say("w%zu = post receive mem%u at=%u len=%u", n, op->qp, op->at,
		    op->len + op->quirks[SLACK]);
		on(op->qp);
	} else if (op->kind == TESTER_ADDS || op->kind == TESTER_SWAPS) {
		say("store word mem%u %#" PRIx64 " at=%u\n", op->qp, numbers_of(op).before, op->at);
	}
	if (op->kind == TESTER_SENDS || op->kind == TESTER_WRITES)
		qp->unsynced = op->kind == TESTER_WRITES;
}

static void say_operands(const struct planned *op)
{
	struct atomic_numbers numbers = numbers_of(op);

	if (reads_source(op))
		say(" source at=%u", op->from);
	else if (op->kind != TESTER_SENDS)
		say(" mem%u at=%u", op->qp, op->at);
	if (op->kind == TESTER_ADDS || op->kind == DEVICE_ADDS)
		say(" add=%#" PRIx64, numbers.operand);
	else if (op->kind >= TESTER_ADDS)
		say(" compare=%#" PRIx64 " swap=%#" PRIx64, numbers.compare, numbers.operand);
	else
		say(op->kind == TESTER_READS ? " size=%u" : " len=%u", op->len);
	if (op->kind == TESTER_SENDS || op->kind == TESTER_WRITES)
		say_payload(op);
	if (op->quirks[SOLICITED] && (op->kind == TESTER_SENDS || op->kind == DEVICE_SENDS))
		say(" solicited");
}

static void issue(const struct planned *op, size_t n)
{
	bool held = op->quirks[HELD] || op->quirks[TCP_CUT] || op->quirks[TCP_LOSS];

	say(is_posted(op) ? "w%zu = post %s" : "m%zu = tx %s", n, name_of(op));
	say_operands(op);
	if (is_posted(op)) {
		say("%s", op->quirks[FENCED] ? " fence" : "");
		on(op->qp);
		return;
	}
	say("%s", held ? " hold" : "");
	on(op->qp);
	if (op->quirks[READ_BACK]) {
		say("read%zu = tx read-request mem%u at=%u size=%u%s", n, op->qp, op->at, op->len,
		    held ? " hold" : "");
		on(op->qp);
	}
	if (op->quirks[TCP_LOSS]) {
		size_t least_len = TAGGED_HEADER + (op->kind == TESTER_READS ? 0 : op->len);

		say("tx segment m%zu from=%zu", n, smaller(op->quirks[TCP_LOSS], least_len));
		on(op->qp);
		say("flush");
		on(op->qp);
	} else if (op->quirks[TCP_CUT]) {
		say("flush %u", op->quirks[TCP_CUT]);
		on(op->qp);
	}
	w.qps[op->qp].holding = held;
}

/* Expects what the operation makes the device send, and answers that if it is a Request. */
static void converse(const struct planned *op, size_t n)
{
	if (op->kind == TESTER_SENDS || (op->kind == TESTER_WRITES && !op->quirks[READ_BACK]))
		return;
	if (op->kind == TESTER_WRITES) {
		say("expect read-response for=read%zu data=m%zu.data", n, n);
	} else if (op->kind == TESTER_READS) {
		say("expect read-response for=m%zu", n);
	} else if (!is_posted(op)) {
		say("expect atomic-response for=m%zu original=%#" PRIx64, n, numbers_of(op).before);
	} else if (reads_source(op)) {
		say("expect %s for=w%zu", name_of(op), n);
	} else if (op->kind == DEVICE_READS) {
		say("request = expect read-request for=w%zu", n);
		on(op->qp);
		say("m%zu = tx read-response for=request len=%u", n, op->len);
		say_payload(op);
	} else {
		say("request = expect %s for=w%zu", name_of(op), n);
		on(op->qp);
		say("tx atomic-response for=request original=%#" PRIx64, numbers_of(op).before);
	}
	on(op->qp);
}

static void complete(const struct planned *op, size_t n)
{
	if (op->kind == TESTER_SENDS || op->kind == DEVICE_READS)
		say("expect completion w%zu data=m%zu.data\n", n, n);
	else if (is_posted(op))
		say("expect completion w%zu\n", n);
}

static void inspect(const struct planned *op, size_t n)
{
	if (op->kind == TESTER_WRITES)
		say("expect bytes mem%u m%zu.data at=%u\n", op->qp, n, op->at);
	else if (op->kind >= TESTER_ADDS)
		say("expect word mem%u %#" PRIx64 " at=%u%s\n", op->qp,
		    is_posted(op) ? numbers_of(op).before : numbers_of(op).after, op->at,
		    is_posted(op) ? " either-order" : "");
}

static void for_each(const struct planned *ops, size_t count,
		     void (*write)(const struct planned *op, size_t n))
{
	for (size_t i = 0; i < count; i++)
		write(&ops[i], i + 1);
}

/* RFC 5040 5.5 rule 5: a Write is sure to be placed only once a later Send is delivered. */
static void send_the_rest(void)
{
	for (uint32_t i = 0; i < RANDOM_MAX_QPS; i++) {
		if (w.qps[i].unsynced) {
			say("sync%u = post receive mem%u len=8", i, i);
			on(i);
			say("tx send len=0");
			on(i);
		} else if (w.qps[i].holding) {
			say("flush");
			on(i);
		}
		w.qps[i].holding = false;
	}
}

static void write_burst(const struct planned *ops, size_t count)
{
	say("\n");
	for_each(ops, count, prepare);
	for_each(ops, count, issue);
	send_the_rest();
	for_each(ops, count, converse);
	for_each(ops, count, complete);
	for (uint32_t i = 0; i < RANDOM_MAX_QPS; i++) {
		if (w.qps[i].unsynced)
			say("expect completion sync%u len=0\n", i);
		w.qps[i].unsynced = false;
	}
	for_each(ops, count, inspect);
}

/* A plan that has shrunk to nothing still opens one connection. */
static bool survey(void)
{
	bool source = false;

	for (size_t i = 0; i < w.plan->count; i++) {
		w.used |= UINT64_C(1) << w.plan->operations[i].qp;
		source |= reads_source(&w.plan->operations[i]);
	}
	w.used |= !w.used;
	w.several_qps = w.used & (w.used - 1);
	return source;
}

static void write_opening(bool source)
{
	say("version 1\nabout \"%s\"\nrfc 5040/5\n\n", w.plan->title);
	for (uint32_t i = 0; i < RANDOM_MAX_QPS; i++)
		if (w.used >> i & 1)
			say("qp%u = open role=%s ird=%u ord=%u%s\n", i,
			    w.plan->device_initiates ? "initiator" : "responder", w.plan->ird,
			    w.plan->ord, w.plan->marked >> i & 1 ? " markers" : "");
	for (uint32_t i = 0; i < RANDOM_MAX_QPS; i++)
		if (w.used >> i & 1)
			say("mem%u = region %d read write%s\n", i, ARENA_LEN,
			    w.plan->atomics ? " atomic" : "");
	if (source)
		say("source = region %d read seed=0\n", ARENA_LEN);
}

/* The quiet time passes for all QPs while the first is watched. */
static void write_ending(bool source)
{
	const char *time = "";

	say("\n%s", source ? "expect untouched source\n" : "");
	for (uint32_t i = 0; i < RANDOM_MAX_QPS; i++) {
		if (!(w.used >> i & 1))
			continue;
		say("expect silence%s", time);
		on(i);
		say("expect untouched mem%u\n", i);
		time = " ms=0";
	}
}

char *plan_script(const struct plan *plan)
{
	const struct planned *ops = plan->operations;
	char *script = NULL;
	bool source;
	size_t len;

	w = (struct writer){ .out = or_exit(open_memstream(&script, &len)), .plan = plan };
	source = survey();
	write_opening(source);
	for (size_t first = 0, end = 0; first < plan->count; first = end) {
		while (end < plan->count && ops[end].burst == ops[first].burst)
			end++;
		write_burst(ops + first, end - first);
	}
	write_ending(source);
	return or_exit(fclose(w.out) ? NULL : script);
}
