/* SPDX-License-Identifier: BSD-2-Clause */
#include "cm/qp_address.h"

#include <softrnic/by_number.h>
#include <string.h>

#include "util/error.h"

/* Only "auto" sets *@choice. */
static int resolve(const char *name, union os_address *address, enum os_address_choice *choice)
{
	union os_address found[OS_MAX_ADDRESSES];
	int result;

	if (strcmp(name, "auto") == 0) {
		result = os_address_routable(address, choice);
		return result ? fail_errno(result,
					   "qp-address auto cannot read this host's addresses")
			      : 0;
	}
	result = os_address_lookup(name, 0, found);
	if (result < 0 || os_address_is_wildcard(found))
		return fail(-EADDRNOTAVAIL,
			    "qp-address must be one address of this host, not '%.300s': %s", name,
			    result < 0 ? "no address has that name"
				       : "peers cannot dial a wildcard");
	*address = found[0];
	return 0;
}

static void log_choice(struct rnic_device *device, enum os_address_choice choice)
{
	static const char *const reasons[] = {
		[OS_BY_DEFAULT_ROUTE] = "the source of the default route",
		[OS_ONLY_INTERFACE] = "on the one interface that is up",
		[OS_FIRST_INTERFACE] = ("on the first of several interfaces, since there is no "
					"default route. If peers cannot reach it, name an address"),
		[OS_ONLY_LOOPBACK] = "since no other interface has an address",
	};
	char name[64];

	os_address_describe(&device->qp_address.address, &(struct text){ name, sizeof(name), 0 });
	*strrchr(name, ':') = '\0';
	device_log(device, choice == OS_FIRST_INTERFACE ? RNIC_LOG_WARNING : RNIC_LOG_INFO,
		   "qp-address auto is %s, %s", name, reasons[choice]);
}

static int look_up(struct rnic_device *device)
{
	struct qp_address *own = &device->qp_address;
	bool is_auto = strcmp(own->name, "auto") == 0;
	enum os_address_choice choice = OS_ONLY_LOOPBACK;
	union os_address address;
	int err = resolve(own->name, &address, &choice);

	if (err) {
		device_log(device, RNIC_LOG_WARNING, "%s", rnic_last_error());
		/* A failure of "auto" may pass, so the next call tries again. */
		own->is_invalid = !is_auto;
		return err;
	}
	own->address = address;
	if (is_auto)
		log_choice(device, choice);
	return 0;
}

int qp_address_get(struct rnic_device *device, union os_address *address)
{
	struct qp_address *own = &device->qp_address;
	int err = own->is_invalid || os_address_family(&own->address) ? 0 : look_up(device);

	if (own->is_invalid)
		return fail(-EADDRNOTAVAIL, "the qp-address '%.300s' is not one host's", own->name);
	if (!err)
		*address = own->address;
	return err;
}

static int give_address(int err, const union os_address *address, struct sockaddr_storage *addr)
{
	if (!err) {
		memset(addr, 0, sizeof(*addr));
		memcpy(addr, address, sizeof(*address));
	}
	return err;
}

int rnic_query_qp_address(struct rnic_device *device, struct sockaddr_storage *addr)
{
	BEGIN_CALL_WITH(0);
	union os_address address;

	if (!device || !addr)
		return fail_null();
	device_lock(device);
	return give_address(device_unlock(device, qp_address_get(device, &address)), &address,
			    addr);
}

int rnic_resolve_qp_address(const struct rnic_settings *settings, struct sockaddr_storage *addr)
{
	BEGIN_CALL_WITH(0);
	struct rnic_settings from_variables;
	enum os_address_choice choice;
	union os_address address;
	int err;

	if (!addr)
		return fail_null();
	err = settings ? 0 : settings_init(&from_variables);
	if (!err)
		err = resolve((settings ? settings : &from_variables)->qp_address, &address,
			      &choice);
	return give_address(err, &address, addr);
}

bool qp_address_issue_number(struct rnic_qp *qp, uint16_t port, unsigned int *issued)
{
	qp->attr.qp_num = port * NUMBERS_PER_PORT + *issued;
	*issued = (*issued + 1) % NUMBERS_PER_PORT;
	return *issued;
}

int qp_address_take_number(struct rnic_qp *qp, int (*take_next)(struct rnic_qp *qp))
{
	int err;

	do
		err = take_next(qp);
	while (!err && qp_find(qp->device, qp->attr.qp_num));
	return err;
}
