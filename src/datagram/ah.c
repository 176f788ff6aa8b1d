/* SPDX-License-Identifier: BSD-2-Clause */
/* Address handles. */
#include <stdlib.h>

#include "cm/qp_address.h"
#include "datagram/qp.h"
#include "portability/checks.h"
#include "util/error.h"

#define REPLY_HOP_LIMIT 255

static int own_gid(struct rnic_device *device, struct gid *gid)
{
	union os_address address;
	int err = qp_address_get(device, &address);

	if (!err)
		*gid = gid_of_address(&address);
	return err;
}

int ah_attr_resolve(struct rnic_device *device, const struct rnic_ah_attr *attr, struct gid *gid)
{
	union os_address address;

	if (uses_reserved(attr))
		return fail_reserved();
	if (attr->flow_label > FLOW_LABEL_MASK)
		return fail(-EINVAL, "a flow label has 20 bits");
	if (!attr->addr.ss_family)
		return own_gid(device, gid);
	if (os_address_from((const struct sockaddr *)&attr->addr, &address))
		return fail(-EAFNOSUPPORT, "the address is neither IPv4 nor IPv6");
	*gid = gid_of_address(&address);
	if (gid_is_multicast(gid))
		return fail(-EOPNOTSUPP, "the device has no multicast");
	/* The system takes a wildcard for this host, whose answers then come from its address. */
	address = gid_address(gid, 0, &address);
	return os_address_is_wildcard(&address) ? own_gid(device, gid) : 0;
}

static int make_ah(struct rnic_pd *pd, const struct rnic_ah_attr *attr, struct rnic_ah **ah)
{
	struct rnic_ah *made;
	struct gid gid;
	int err = portability_check_datagrams(pd->device, "an address handle");

	if (!err)
		err = ah_attr_resolve(pd->device, attr, &gid);
	if (err)
		return err;
	made = malloc(sizeof(*made));
	if (!made)
		return fail_memory();
	*made = (struct rnic_ah){ pd,
				  gid,
				  { attr->flow_label, attr->traffic_class, attr->hop_limit } };
	pd->objects++;
	*ah = made;
	return 0;
}

int rnic_create_ah(struct rnic_pd *pd, const struct rnic_ah_attr *attr, struct rnic_ah **ah)
{
	BEGIN_CALL();
	if (!pd || !attr || !ah)
		return fail_null();
	device_lock(pd->device);
	return device_unlock(pd->device, make_ah(pd, attr, ah));
}

int rnic_destroy_ah(struct rnic_ah *ah)
{
	BEGIN_CALL();
	struct rnic_device *device;

	if (!ah)
		return 0;
	device = ah->pd->device;
	device_lock(device);
	ah->pd->objects--;
	free(ah);
	return device_unlock(device, 0);
}

int rnic_ah_attr_from_grh(struct rnic_device *device, const void *grh, struct rnic_ah_attr *attr)
{
	BEGIN_CALL_WITH(0);
	union os_address own, source;
	struct grh parsed;
	struct gid gid;
	int err;

	if (!device || !grh || !attr)
		return fail_null();
	if (!grh_parse(grh, &parsed))
		return fail(-EPROTONOSUPPORT, "the GRH holds neither an IPv4 nor an IPv6 header");
	device_lock(device);
	err = device_unlock(device, qp_address_get(device, &own));
	if (err)
		return err;
	gid = gid_of_address(&own);
	if (!gid_equal(&parsed.destination, &gid))
		return fail(-ENOENT, "the GRH's destination is not this device's qp-address");
	*attr = (struct rnic_ah_attr){
		.flow_label = parsed.route.flow_label,
		.traffic_class = parsed.route.traffic_class,
		.hop_limit = REPLY_HOP_LIMIT,
	};
	source = gid_address(&parsed.source, 0, &own);
	memcpy(&attr->addr, &source, sizeof(source));
	return 0;
}
