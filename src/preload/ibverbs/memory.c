/* SPDX-License-Identifier: BSD-2-Clause */
/* Protection domains, regions and windows. */
#include <stdlib.h>

#include "preload/ibverbs/objects.h"
#include "preload/quirks.h"

/* These rights have the same bits in both interfaces. */
#define RIGHTS                                                                       \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_MW_BIND | IBV_ACCESS_ZERO_BASED)
#define HINTS (IBV_ACCESS_HUGETLB | IBV_ACCESS_OPTIONAL_RANGE)

struct mr {
	struct ibv_mr ibv;
	struct rnic_mr *rnic;
	struct object object;
	uint64_t iova;
	unsigned int access;
};

struct mw {
	struct ibv_mw ibv;
	struct rnic_mw *rnic;
	struct object object;
};

#define to_mr(pointer) container_of(pointer, struct mr, ibv)
#define to_mw(pointer) container_of(pointer, struct mw, ibv)

static int destroy_pd(struct object *object)
{
	struct pd *pd = container_of(object, struct pd, object);
	int err = rnic_dealloc_pd(pd->rnic);

	if (err)
		return err;
	object_remove(object);
	free(pd);
	return 0;
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	BEGIN_CALL(NULL);
	struct pd *pd = calloc(1, sizeof(*pd));
	int err = pd ? nic_open() : -ENOMEM;

	if (!err)
		err = explained(rnic_alloc_pd(nic.device, &pd->rnic));
	if (err) {
		free(pd);
		return null_because(err);
	}
	pd->ibv.context = context;
	if (!object_add(&pd->object, OBJECT_PD, context, &pd->ibv.handle, destroy_pd))
		return NULL;
	return &pd->ibv;
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
	BEGIN_CALL(EDEADLK);
	int err = destroy_by_handle(to_pd(pd));

	return err == EBUSY && program_has_quirk(QUIRK_BUSY_PD_IS_FREED) ? 0 : err;
}

static int destroy_mr(struct object *object)
{
	struct mr *mr = container_of(object, struct mr, object);
	int err = rnic_dereg_mr(mr->rnic);

	if (err)
		return err;
	object_remove(object);
	free(mr);
	return 0;
}

/* Registers @mr as it describes itself, for the first time or anew. It keeps its keys. */
static int register_mr(struct mr *mr)
{
	struct rnic_mr_attr attr = {
		.pd = to_pd(mr->ibv.pd)->rnic,
		.addr = mr->ibv.addr,
		.length = mr->ibv.length,
		.access = (mr->access & RIGHTS) | (mr->iova ? 0 : RNIC_ACCESS_ZERO_BASED),
		.base = mr->access & IBV_ACCESS_ZERO_BASED ? 0 : mr->iova,
	};
	int err = check_handle(to_pd(mr->ibv.pd));

	if (err)
		return err;
	if (mr->access & ~(RIGHTS | HINTS))
		return mr->access & IBV_ACCESS_ON_DEMAND ? -EOPNOTSUPP : -EINVAL;
	err = mr->rnic ? rnic_modify_mr(mr->rnic, &attr) : rnic_reg_mr_ex(&attr, &mr->rnic);
	if (!err)
		mr->ibv.lkey = mr->ibv.rkey = rnic_mr_stag(mr->rnic);
	return explained(err);
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				unsigned int access)
{
	BEGIN_CALL(NULL);
	struct mr *mr = malloc(sizeof(*mr));
	int err;

	if (!mr)
		return NULL;
	*mr = (struct mr){
		.ibv = { .context = pd->context, .pd = pd, .addr = addr, .length = length },
		.iova = iova,
		.access = access,
	};
	err = register_mr(mr);
	if (err) {
		free(mr);
		return null_because(err);
	}
	object_add(&mr->object, OBJECT_OTHER, pd->context, &mr->ibv.handle, destroy_mr);
	return &mr->ibv;
}

struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
			       int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, iova, access);
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, access);
}

int ibv_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		 int access)
{
	BEGIN_CALL(IBV_REREG_MR_ERR_INPUT);
	struct mr *own = to_mr(mr);
	struct mr changed = { own->ibv, own->rnic, .iova = own->iova, .access = own->access };
	int err = -EINVAL;

	if (flags & IBV_REREG_MR_CHANGE_TRANSLATION) {
		changed.ibv.addr = addr;
		changed.ibv.length = length;
		changed.iova = (uintptr_t)addr;
	}
	if (flags & IBV_REREG_MR_CHANGE_PD)
		changed.ibv.pd = pd;
	if (flags & IBV_REREG_MR_CHANGE_ACCESS)
		changed.access = access;
	if (!(flags & ~IBV_REREG_MR_FLAGS_SUPPORTED) && changed.ibv.pd &&
	    changed.ibv.pd->context == mr->context)
		err = check_handle(own);
	if (!err)
		err = register_mr(&changed);
	/* Whatever went wrong, the old region is still valid, which this code alone says. */
	if (errno_or_zero(err))
		return IBV_REREG_MR_ERR_INPUT;
	own->ibv = changed.ibv;
	own->iova = changed.iova;
	own->access = changed.access;
	return 0;
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
	BEGIN_CALL(EDEADLK);
	return destroy_by_handle(to_mr(mr));
}

static int destroy_mw(struct object *object)
{
	struct mw *mw = container_of(object, struct mw, object);
	int err = rnic_dealloc_mw(mw->rnic);

	if (err)
		return err;
	object_remove(object);
	free(mw);
	return 0;
}

static struct ibv_mw *alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	BEGIN_CALL(NULL);
	struct mw *mw = calloc(1, sizeof(*mw));
	int err = mw ? check_handle(to_pd(pd)) : -ENOMEM;

	if (!err)
		err = explained(rnic_alloc_mw(to_pd(pd)->rnic, (enum rnic_mw_type)type, &mw->rnic));
	if (err) {
		free(mw);
		return null_because(err);
	}
	mw->ibv = (struct ibv_mw){
		.context = pd->context,
		.pd = pd,
		.rkey = rnic_mw_stag(mw->rnic),
		.type = type,
	};
	object_add(&mw->object, OBJECT_OTHER, pd->context, &mw->ibv.handle, destroy_mw);
	return &mw->ibv;
}

static int dealloc_mw(struct ibv_mw *mw)
{
	BEGIN_CALL(EDEADLK);
	return destroy_by_handle(to_mw(mw));
}

static int bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	struct ibv_send_wr *bad;
	struct ibv_send_wr wr = {
		.wr_id = bind->wr_id,
		.opcode = IBV_WR_BIND_MW,
		.send_flags = bind->send_flags,
		.bind_mw = { mw, ibv_inc_rkey(mw->rkey), bind->bind_info },
	};
	int err = ibv_post_send(qp, &wr, &bad);

	if (!err)
		mw->rkey = wr.bind_mw.rkey;
	return err;
}

void memory_install(struct verbs_context *verbs)
{
	verbs->context.ops.alloc_mw = alloc_mw;
	verbs->context.ops.bind_mw = bind_mw;
	verbs->context.ops.dealloc_mw = dealloc_mw;
}
