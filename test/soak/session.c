/* SPDX-License-Identifier: BSD-2-Clause */
#include "session.h"

#include <stdlib.h>
#include <string.h>

static const struct {
	const char *name, *values[4];
} choices[] = {
	{ "markers", { "0", "0", "0", "1" } },
	{ "no-crc", { "0", "0", "1", "1" } },
	{ "align", { "0", "0", "0", "1" } },
	{ "acked", { "0", "0", "0", "1" } },
	{ "max-ulpdu", { "64768", "64768", "4000", "300" } },
	/* For the initiator alone */
	{ "mpa-rev", { "2", "2", "2", "1" } },
	{ "rtr", { "send", "write", "read", "none" } },
};

static void choose_options(struct session *session, bool initiator)
{
	struct rnic_id *id = session->id;

	for (size_t i = 0; i < ARRAY_SIZE(choices) - (initiator ? 0 : 2); i++)
		ok(rnic_set_id_option(id, choices[i].name,
				      choices[i].values[random_below(&session->random, 4)]));
	if (!session->ours.calm)
		return;
	/* A busy machine is no reason for it to fail. */
	ok(rnic_set_id_option(id, "recv-wait", "forever"));
	ok(rnic_set_id_option(id, "startup-timeout", "100000"));
	ok(rnic_set_id_option(id, "peer-timeout", "100000"));
	ok(rnic_set_id_option(id, "linger", "100000"));
}

static bool open_session(struct session *session)
{
	struct rnic_qp_attr attr = { .max_send_wr = MAX_STEPS + 1, .max_recv_wr = MAX_STEPS + 1 };
	uint32_t inbox_size = session->receives.plan.size;

	plan_make(&session->sends.plan, session->ours.seed);
	session->inbox = calloc(1, inbox_size);
	session->sink = calloc(1, session->sends.plan.size);
	require(session->inbox && session->sink);
	ok(rnic_alloc_pd(session->device, &session->pd));
	ok(rnic_create_cq(session->device, NULL, &session->cq));
	attr.send_cq = session->cq;
	if (rnic_create_qp(session->pd, &attr, &session->qp)) {
		require(strstr(rnic_last_error(), "injected"));
		return false;
	}
	if (!work_register(session, pattern, sizeof(pattern), RNIC_ACCESS_REMOTE_READ,
			   &session->pattern_mr) ||
	    !work_register(session, session->inbox, inbox_size,
			   RNIC_ACCESS_LOCAL_WRITE | RNIC_ACCESS_REMOTE_WRITE |
				   RNIC_ACCESS_REMOTE_ATOMIC,
			   &session->inbox_mr))
		return false;
	session->ours.pattern_stag = rnic_mr_stag(session->pattern_mr);
	session->ours.inbox_stag = rnic_mr_stag(session->inbox_mr);
	return true;
}

static void deregister(struct rnic_mr **mr)
{
	if (*mr)
		ok(rnic_dereg_mr(*mr));
	*mr = NULL;
}

static void destroy_id(struct session *session)
{
	if (session->id)
		ok(rnic_destroy_id(session->id));
	session->id = NULL;
}

static void close_session(struct session *session, bool whole)
{
	tally->connections++;
	tally->broken += !whole;
	tally->calm += session->ours.calm;
	if (session->qp) {
		work_drain(session);
		ok(rnic_destroy_qp(session->qp));
	}
	destroy_id(session);
	for (int i = 0; i < MAX_STEPS; i++)
		deregister(&session->sink_mrs[i]);
	deregister(&session->pattern_mr);
	deregister(&session->inbox_mr);
	ok(rnic_destroy_cq(session->cq));
	ok(rnic_dealloc_pd(session->pd));
	free(session->inbox);
	free(session->sink);
}

/* What programs do in the midst of traffic. */
static void misbehave(struct session *session)
{
	switch (random_below(&session->random, 5)) {
	case 0:
		deregister(&session->inbox_mr);
		break;
	case 1:
		deregister(&session->pattern_mr);
		break;
	case 2:
		ok(rnic_modify_qp(session->qp, RNIC_QPS_ERROR));
		break;
	case 3:
		destroy_id(session);
		break;
	default:
		if (session->id)
			rnic_disconnect(session->id);
	}
}

static bool is_over(const struct queue *queue)
{
	return queue->completed == queue->plan.count || queue->failed;
}

static bool converse(struct session *session)
{
	uint32_t depth = 1 << random_below(&session->random, 7);
	struct rnic_id_attr attr;

	ok(rnic_query_id(session->id, &attr));
	session->acked = attr.acked;
	while (!is_over(&session->sends) || !is_over(&session->receives)) {
		if (!work_post(session, depth))
			return false;
		if (!session->ours.calm && random_below(&session->random, 200) == 0)
			misbehave(session);
		work_complete(session);
	}
	if (session->id && rnic_disconnect(session->id) && session->ours.calm)
		die("a connection did not close in order: %s", rnic_last_error());
	return !session->sends.failed && !session->receives.failed;
}

static void read_greeting(struct session *session)
{
	struct rnic_id_attr attr;

	ok(rnic_query_id(session->id, &attr));
	require(attr.private_data_len == sizeof(session->theirs));
	memcpy(&session->theirs, attr.private_data, sizeof(session->theirs));
}

static bool establish(struct session *session, int (*call)(struct rnic_id *, struct rnic_qp *,
							   const struct rnic_conn_param *))
{
	struct rnic_conn_param param = { .private_data = &session->ours,
					 .private_data_len = sizeof(session->ours) };
	int err = call(session->id, session->qp, &param);

	if (err && session->ours.calm)
		die("a connection failed for no reason: %s", rnic_last_error());
	return !err;
}

/* The responder's plan comes from the complement of the initiator's seed. */
void session_connect(struct rnic_device *device, bool faultless, int node, uint64_t seed)
{
	struct session session = { .device = device, .random = seed };
	bool established;

	session.ours.seed = random_next(&session.random);
	session.ours.calm = faultless && own_number < SURVIVORS && node < SURVIVORS &&
			    random_below(&session.random, 2);
	plan_make(&session.receives.plan, ~session.ours.seed);
	ok(rnic_create_id(device, NULL, NULL, &session.id));
	ok(rnic_resolve_sockaddr(session.id, (struct sockaddr *)&board->addresses[node]));
	choose_options(&session, true);
	established = open_session(&session) && establish(&session, rnic_connect);
	if (established)
		read_greeting(&session);
	close_session(&session, established && converse(&session));
}

void session_accept(struct rnic_device *device, struct rnic_id *id, uint64_t seed)
{
	struct session session = { .device = device, .random = seed, .id = id };

	read_greeting(&session);
	session.ours.seed = ~session.theirs.seed;
	session.ours.calm = session.theirs.calm;
	plan_make(&session.receives.plan, session.theirs.seed);
	choose_options(&session, false);
	close_session(&session, open_session(&session) && establish(&session, rnic_accept) &&
					converse(&session));
}
