/* SPDX-License-Identifier: BSD-2-Clause */
/* Tells the program why a QP's stream has ended. */
#include "util/error.h"
#include "verbs/qp.h"

void qp_describe_ending(const struct rnic_qp *qp, struct text *text)
{
	const struct rdmap_ending *ending = &qp->stream.ending;

	if (!ending->has_terminate) {
		text_add(text, "closed with no Terminate, since none could be sent: %s",
			 ending->detail);
		return;
	}
	text_add(text, "%s Terminate: ", ending->terminate.sent ? "sent" : "received");
	rdmap_terminate_explain(&ending->terminate, text);
	if (ending->detail)
		text_add(text, ": %s", ending->detail);
}

static int check_terminated(const struct rnic_qp *qp)
{
	if (!qp->stream.ending.has_terminate)
		return fail(-ENOENT, "the QP has neither sent nor received a Terminate");
	return 0;
}

int rnic_query_terminate(struct rnic_qp *qp, struct rnic_terminate *terminate)
{
	REFUSE_REENTRY();
	int err;

	if (!qp || !terminate)
		return fail_null();
	device_lock(qp->device);
	err = check_terminated(qp);
	if (!err)
		*terminate = qp->stream.ending.terminate;
	return device_unlock(qp->device, err);
}

int rnic_describe_terminate(struct rnic_qp *qp, char *text, size_t size)
{
	BEGIN_CALL();
	struct text sentence = { text, size, 0 };
	int err;

	if (!qp || (size && !text))
		return fail_null();
	device_lock(qp->device);
	err = check_terminated(qp);
	if (!err)
		qp_describe_ending(qp, &sentence);
	return device_unlock(qp->device, err ? err : (int)sentence.length);
}
