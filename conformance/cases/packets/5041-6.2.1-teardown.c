/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5041 section 6.2.1: a FIN that comes before the data. */
#define SECTION "5041/6.2.1"
#include "train.h"

CASE("tcp-fin-overtakes-data", MUST, "A FIN behind a hole costs none of the messages before it.")
{
	struct train t = queue_train(open_controlled_stream());

	put_around(t.c, t.fpdus[1]);
	put_tcp_fin(t.c);
	expect_held(t.c, RECEIVE_QUEUE);
	put_span(t.c, t.fpdus[1]);
	mend(t.c);
	link_fin(t.c->link);
	expect_train_delivered(&t);
}
