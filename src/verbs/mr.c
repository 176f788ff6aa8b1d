/* SPDX-License-Identifier: BSD-2-Clause */
/* Memory regions. */
#include "verbs/mr.h"

#include <stdlib.h>

#include "fault/hooks.h"
#include "os/memory.h"
#include "portability/checks.h"
#include "util/error.h"
#include "verbs/qp.h"

#define REGION_RIGHTS (RNIC_ACCESS_LOCAL_WRITE | REMOTE_ACCESS | RNIC_ACCESS_MW_BIND)

static uint64_t base_of(const struct rnic_mr_attr *attr)
{
	return attr->base || attr->access & RNIC_ACCESS_ZERO_BASED ? attr->base
								   : (uintptr_t)attr->addr;
}

static int check_attr(const struct rnic_mr_attr *attr, bool *overhangs)
{
	bool writes = attr->access & RNIC_ACCESS_LOCAL_WRITE;

	if (uses_reserved(attr))
		return fail_reserved();
	if (attr->access & ~(uint32_t)(REGION_RIGHTS | RNIC_ACCESS_ZERO_BASED))
		return fail(-EINVAL, "unknown access flags in 0x%x", attr->access);
	if (attr->access & (RNIC_ACCESS_REMOTE_WRITE | RNIC_ACCESS_REMOTE_ATOMIC) && !writes)
		return fail(-EINVAL, "remote write or atomic access needs local write access too");
	if (attr->access & RNIC_ACCESS_ZERO_BASED && attr->base)
		return fail(-EINVAL, "a zero-based region cannot have another base");
	if (base_of(attr) + attr->length < base_of(attr))
		return fail(-EINVAL, "the region's base plus its length passes 2^64");
	if (!os_memory_allows(attr->addr, attr->length, writes, overhangs))
		return fail(-EFAULT, "the %zu bytes at %p are not all mapped and %s", attr->length,
			    attr->addr, writes ? "writable" : "readable");
	return 0;
}

static void withdraw(struct rnic_mr *mr)
{
	buffer_use_check_revocation(mr->device, &mr->latest_use);
	mr->latest_use.stream = 0;
	stag_withdraw(mr->pd, &mr->buffer);
}

/* Gives @mr these attributes and @stag, or with 0 a new one. It changes once nothing can fail. */
static int assign(struct rnic_mr *mr, const struct rnic_mr_attr *attr, uint32_t stag,
		  bool overhangs)
{
	const struct rnic_qp *qp = attr->qp_num ? qp_find(mr->device, attr->qp_num) : NULL;
	int err = overhangs ? portability_check_overhang(mr->device, attr) : 0;

	if (err)
		return err;
	if (attr->qp_num && (!qp || qp->pd != attr->pd))
		return fail(-EINVAL, "the PD has no QP %u", attr->qp_num);
	err = fault_in_registration(mr->device);
	if (!err && !stag)
		err = stag_choose(mr->device, &stag);
	if (err)
		return err;
	if (mr->pd)
		withdraw(mr);
	mr->pd = attr->pd;
	mr->access = attr->access;
	mr->stag = stag;
	mr->buffer = (struct ddp_tagged_buffer){
		.kind = DDP_REGION,
		.valid = true,
		.rights = (attr->access & REGION_RIGHTS) | DDP_LOCAL_READ,
		.stream = qp ? qp->stream.config.scope.stream : 0,
		.memory = attr->addr,
		.base = base_of(attr),
		.length = attr->length,
	};
	return stag_issue(mr->pd, &mr->buffer, stag);
}

static int check_no_windows(const struct rnic_mr *mr)
{
	if (mr->buffer.windows)
		return fail(-EBUSY, "%u windows are still bound to the region", mr->buffer.windows);
	return 0;
}

int rnic_reg_mr_ex(const struct rnic_mr_attr *attr, struct rnic_mr **mr)
{
	BEGIN_CALL();
	struct rnic_mr *made;
	bool overhangs;
	int err;

	if (!attr || !attr->pd || !mr)
		return fail_null();
	err = check_attr(attr, &overhangs);
	if (err)
		return err;
	made = calloc(1, sizeof(*made));
	if (!made)
		return fail_memory();
	made->device = attr->pd->device;
	device_lock(made->device);
	err = device_unlock(made->device, assign(made, attr, 0, overhangs));
	if (err)
		free(made);
	else
		*mr = made;
	return err;
}

int rnic_reg_mr(struct rnic_pd *pd, void *addr, size_t length, uint32_t access, struct rnic_mr **mr)
{
	struct rnic_mr_attr attr = { .pd = pd, .addr = addr, .length = length, .access = access };

	return rnic_reg_mr_ex(&attr, mr);
}

static int reassign(struct rnic_mr *mr, const struct rnic_mr_attr *attr, uint32_t stag)
{
	bool overhangs;
	int err;

	if (!mr || !attr || !attr->pd)
		return fail_null();
	if (attr->pd->device != mr->device)
		return fail(-EINVAL, "the PD belongs to another device");
	err = check_attr(attr, &overhangs);
	if (err)
		return err;
	device_lock(mr->device);
	io_loop_flush(&mr->device->loop);
	err = check_no_windows(mr);
	return device_unlock(mr->device, err ? err : assign(mr, attr, stag, overhangs));
}

int rnic_rereg_mr(struct rnic_mr *mr, const struct rnic_mr_attr *attr)
{
	BEGIN_CALL();
	return reassign(mr, attr, 0);
}

int rnic_modify_mr(struct rnic_mr *mr, const struct rnic_mr_attr *attr)
{
	BEGIN_CALL();
	return reassign(mr, attr, rnic_mr_stag(mr));
}

int rnic_dereg_mr(struct rnic_mr *mr)
{
	BEGIN_CALL();
	struct rnic_device *device;
	int err;

	if (!mr)
		return 0;
	device = mr->device;
	device_lock(device);
	/* Batching must not turn a request that would have gone into one that fails. */
	io_loop_flush(&device->loop);
	err = check_no_windows(mr);
	if (!err) {
		withdraw(mr);
		free(mr);
	}
	return device_unlock(device, err);
}

int rnic_query_mr(struct rnic_mr *mr, struct rnic_mr_attr *attr)
{
	REFUSE_REENTRY();
	if (!mr || !attr)
		return fail_null();
	device_lock(mr->device);
	*attr = (struct rnic_mr_attr){
		.pd = mr->pd,
		.addr = mr->buffer.memory,
		.length = (size_t)mr->buffer.length,
		.access = mr->access,
		.base = mr->buffer.base,
		.qp_num = qp_num_of_stream(mr->buffer.stream),
		.stag = mr->buffer.stag,
		.valid = mr->buffer.valid,
	};
	return device_unlock(mr->device, 0);
}

uint32_t rnic_mr_stag(const struct rnic_mr *mr)
{
	return mr ? mr->stag : 0;
}
