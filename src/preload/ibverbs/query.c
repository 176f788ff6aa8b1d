/* SPDX-License-Identifier: BSD-2-Clause */
/* Answers the queries about the device and its one port. */
#include <stdio.h>
#include <string.h>

#include "preload/ibverbs/context.h"
#include "preload/leniency.h"
#include "preload/port.h"

/* This call is private to rdma-core, whose ibv_devinfo uses it. */
EXPORT int ibv_query_gid_type(struct ibv_context *context, uint8_t port_num, unsigned int index,
			      int *type);

__be64 ibv_get_device_guid(struct ibv_device *device)
{
	return htobe64(personality()->guid);
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	const struct rnic_device_attr *limits = &nic.limits;
	const uint32_t *most = personality()->max_objects;
	int err = nic_open();

	if (err)
		return errno_or_zero(err);
	*attr = (struct ibv_device_attr){
		.node_guid = ibv_get_device_guid(context->device),
		.sys_image_guid = ibv_get_device_guid(context->device),
		.vendor_id = personality()->guid >> 40,
		.max_mr_size = SIZE_MAX,
		.page_size_cap = ~UINT64_C(0xfff),
		.max_qp = most[OBJECT_QP],
		.max_qp_wr = limits->max_qp_wr,
		.device_cap_flags = IBV_DEVICE_CURR_QP_STATE_MOD | IBV_DEVICE_SYS_IMAGE_GUID |
				    IBV_DEVICE_SRQ_RESIZE | IBV_DEVICE_MEM_WINDOW |
				    IBV_DEVICE_MEM_WINDOW_TYPE_2B | IBV_DEVICE_MEM_MGT_EXTENSIONS |
				    personality()->device_cap_flags,
		.max_sge = limits->max_sge,
		.max_sge_rd = nic_is_strict() && personality()->max_read_sge
				      ? personality()->max_read_sge
				      : limits->max_sge,
		.max_cq = most[OBJECT_CQ],
		.max_cqe = limits->max_cqe,
		.max_mr = limits->max_stags,
		.max_pd = most[OBJECT_PD],
		.max_qp_rd_atom = depth_limit(limits->max_ird),
		.max_res_rd_atom = most[OBJECT_QP] * depth_limit(limits->max_ird),
		.max_qp_init_rd_atom = depth_limit(limits->max_ord),
		.atomic_cap =
			limits->flags & RNIC_DEVICE_RFC7306 ? IBV_ATOMIC_HCA : IBV_ATOMIC_NONE,
		.max_mw = limits->max_stags,
		.max_ah = most[OBJECT_AH],
		.max_srq = most[OBJECT_SRQ],
		.max_srq_wr = limits->max_qp_wr,
		.max_srq_sge = limits->max_sge,
		.max_pkeys = 1,
		.phys_port_cnt = 1,
	};
	snprintf(attr->fw_ver, sizeof(attr->fw_ver), "%s", rnic_version());
	return 0;
}

/* The program's struct may be older and shorter than ours, or newer and longer. */
static void copy_out(void *theirs, size_t their_size, const void *ours, size_t our_size)
{
	memset(theirs, 0, their_size);
	memcpy(theirs, ours, min(their_size, our_size));
}

static int query_device_ex(struct ibv_context *context,
			   const struct ibv_query_device_ex_input *input,
			   struct ibv_device_attr_ex *attr, size_t size)
{
	struct ibv_device_attr_ex ours = { .phys_port_cnt_ex = 1 };
	int err = ibv_query_device(context, &ours.orig_attr);

	ours.device_cap_flags_ex = ours.orig_attr.device_cap_flags;
	if (!err)
		copy_out(attr, size, &ours, sizeof(ours));
	return err;
}

static int query_port(struct ibv_context *context, uint8_t port_num, struct ibv_port_attr *attr,
		      size_t size)
{
	int err = port_num == PORT_NUM ? nic_open() : -EINVAL;
	struct ibv_port_attr ours = port_attributes();

	/* This is InfiniBand's limit. Programs keep it in an int, or reckon in powers of two. */
	ours.max_msg_sz = min(nic.limits.max_msg_size, 1U << 30);
	if (!err)
		copy_out(attr, size, &ours, sizeof(ours));
	return errno_or_zero(err);
}

int ibv_query_port(struct ibv_context *context, uint8_t port_num,
		   struct _compat_ibv_port_attr *port_attr)
{
	return query_port(context, port_num, (struct ibv_port_attr *)port_attr,
			  offsetof(struct ibv_port_attr, flags));
}

static int gid_entry(uint32_t port_num, uint32_t index, struct ibv_gid_entry *entry)
{
	int err = port_num == PORT_NUM && index < personality()->gid_count ? nic_open() : -EINVAL;

	return err ? err : port_gid_entry(index, entry);
}

int ibv_query_gid(struct ibv_context *context, uint8_t port_num, int index, union ibv_gid *gid)
{
	struct ibv_gid_entry entry;
	int err = gid_entry(port_num, index, &entry);

	if (!err)
		*gid = entry.gid;
	return minus_one_or_zero(err);
}

int ibv_query_gid_type(struct ibv_context *context, uint8_t port_num, unsigned int index, int *type)
{
	struct ibv_gid_entry entry;
	int err = gid_entry(port_num, index, &entry);

	/* This call has a numbering of its own, in which 1 is RoCE version 2 and 0 is all else. */
	if (!err)
		*type = entry.gid_type == IBV_GID_TYPE_ROCE_V2;
	return minus_one_or_zero(err);
}

int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port_num, uint32_t gid_index,
		      struct ibv_gid_entry *entry, uint32_t flags, size_t entry_size)
{
	struct ibv_gid_entry ours;
	int err = flags ? -EINVAL : gid_entry(port_num, gid_index, &ours);

	if (!err)
		copy_out(entry, entry_size, &ours, sizeof(ours));
	return errno_or_zero(err);
}

ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries,
			     size_t max_entries, uint32_t flags, size_t entry_size)
{
	int err = max_entries < personality()->gid_count ? EINVAL : 0;

	for (uint32_t i = 0; !err && i < personality()->gid_count; i++)
		err = _ibv_query_gid_ex(context, PORT_NUM, i,
					(void *)((char *)entries + i * entry_size), flags,
					entry_size);
	return err ? -err : (ssize_t)personality()->gid_count;
}

int ibv_query_pkey(struct ibv_context *context, uint8_t port_num, int index, __be16 *pkey)
{
	if (port_num != PORT_NUM || index != 0)
		return minus_one_or_zero(-EINVAL);
	*pkey = personality()->pkey;
	return 0;
}

int ibv_get_pkey_index(struct ibv_context *context, uint8_t port_num, __be16 pkey)
{
	if (port_num != PORT_NUM)
		return minus_one_or_zero(-EINVAL);
	return minus_one_or_zero(pkey == personality()->pkey ? 0 : -ENOENT);
}

void query_install(struct verbs_context *verbs)
{
	verbs->context.ops._compat_query_device = ibv_query_device;
	verbs->context.ops._compat_query_port = ibv_query_port;
	verbs->query_device_ex = query_device_ex;
	verbs->query_port = query_port;
}
