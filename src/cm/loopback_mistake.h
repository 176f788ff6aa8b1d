/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Ends that share no loopback interface still both give its address, unless they are told another.
 * Each then looks for the other in its own network, where that seems to have gone. But peers do go,
 * so the mistake is suspected only on a device that has never met one.
 *
 * Each function here needs the device locked.
 */
#ifndef CM_LOOPBACK_MISTAKE_H
#define CM_LOOPBACK_MISTAKE_H

#include "cm/id.h"

/* Returns what to add to a line about a @peer that has never answered, which may be nothing. */
const char *loopback_hint(const struct rnic_device *device, const union os_address *peer);
/* Does the same, unless the device has given that advice already. */
const char *loopback_hint_once(struct rnic_device *device, const union os_address *peer);

/*
 * Nothing was found at @peer, where @qp expects the QP @peer_qp_num. That fails no receive, so the
 * program may wait for ever. If it is still waiting a little later, the device warns, once.
 */
void loopback_suspect(struct rnic_qp *qp, const union os_address *peer, uint32_t peer_qp_num);
/* Does the same for a UC QP that has only named its peer, unless that one's socket is there. */
void loopback_check_uc_peer(struct rnic_qp *qp, const union os_address *peer, uint32_t peer_qp_num);

/* The id has found, or offered, a QP at @qp_address. This warns if its peer is on another host. */
void loopback_check_id(struct rnic_id *id, const union os_address *qp_address);

#endif
