/* SPDX-License-Identifier: BSD-2-Clause */
/* Lack of memory. The linker sends the program's malloc() and calloc() here. */
#include <limits.h>
#include <stdatomic.h>

#include "support/raw.h"

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);

/* How many allocations succeed before one fails. Negative once it has, or if none is to. */
static atomic_int countdown = -1;

static bool must_fail(void)
{
	if (countdown < 0 || countdown-- != 0)
		return false;
	errno = ENOMEM;
	return true;
}

void *__wrap_malloc(size_t size)
{
	return must_fail() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
	return must_fail() ? NULL : __real_calloc(count, size);
}

/* Fails each allocation of @call in turn, until it gets through with none failing. */
#define survive(call)                       \
	for (int allowed = 0;; allowed++) { \
		int err;                    \
                                            \
		countdown = allowed;        \
		err = (call);               \
		if (!err)                   \
			break;              \
		expect_eq(err, -ENOMEM);    \
		expect(countdown < 0);      \
		failures++;                 \
	}

/* Closing the device shows that no failed call left an object behind. */
TEST(failed_call_changes_nothing)
{
	struct rnic_qp_attr attr = { 0 };
	struct rnic_channel *channel;
	struct rnic_device *device;
	struct rnic_pd *pd;
	struct rnic_mr *mr;
	struct rnic_mw *mw;
	struct rnic_qp *qp;
	struct rnic_id *id;
	int failures = 0;

	survive(rnic_open_device(NULL, &device));
	survive(rnic_create_channel(device, &channel));
	survive(rnic_alloc_pd(device, &pd));
	survive(rnic_reg_mr(pd, &attr, 1, 0, &mr));
	survive(rnic_alloc_mw(pd, RNIC_MW_TYPE_1, &mw));
	survive(rnic_create_cq(device, NULL, &attr.send_cq));
	survive(rnic_resize_cq(attr.send_cq, 5000));
	survive(rnic_create_srq(pd, NULL, &attr.srq));
	survive(rnic_resize_srq(attr.srq, 5000));
	survive(rnic_create_qp(pd, &attr, &qp));
	survive(rnic_create_id(device, channel, NULL, &id));
	countdown = -1;
	expect(failures >= 9);
	ok(rnic_destroy_id(id));
	ok(rnic_destroy_qp(qp));
	ok(rnic_destroy_srq(attr.srq));
	ok(rnic_destroy_cq(attr.send_cq));
	ok(rnic_dealloc_mw(mw));
	ok(rnic_dereg_mr(mr));
	ok(rnic_dealloc_pd(pd));
	ok(rnic_destroy_channel(channel));
	ok(rnic_close_device(device));
}

/* RFC 6581 9.3. The first connection leaves the device with buffers for the second. */
TEST(local_failure_in_startup_is_terminated)
{
	struct end *first = open_end(), *end = open_end(.beside = first);
	struct raw *raw;

	raw_probe(raw_peer(first));
	raw = raw_responder(end);
	raw_read(raw, REQUEST "50 02 0004 c010 c010");
	countdown = 0;
	raw_write(raw, REPLY "50 02 0004 8010 8010");
	raw_expect(raw, TERMINATE "20 05 0000");
	raw_expect_fin(raw);
	wait_until(id_attr(end->id).state == RNIC_ID_CLOSED);
	expect(id_attr(end->id).status < 0);
}

TEST(data_path_does_not_allocate)
{
	struct end *end = open_pair();

	/* A spare, or the peer's next Send could hold up the Response to this end's Read. */
	post_recv(end, 1, 0, 8);
	for (int round = 0; round < 200; round++) {
		if (round == 100)
			countdown = INT_MAX;
		exchange_sends(end);
		perform(end, RNIC_WR_RDMA_READ, .at = 64, .length = KIB, .remote_at = 2 * KIB);
	}
	/* The pool of staging buffers may still grow by one for each direction. */
	expect(INT_MAX - countdown <= 2);
}
