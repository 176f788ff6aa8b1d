/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The trailer ends the private data of a Request or Reply between two of RoCE's ids. It goes last,
 * so that a peer that knows nothing of it finds the program's own bytes where it expects them.
 */
#ifndef CM_ROCE_TRAILER_H
#define CM_ROCE_TRAILER_H

#include <softrnic/roce.h>

#include "os/address.h"

#define ROCE_TRAILER_SIZE 32

/* @qp_address may be empty. */
void roce_trailer_encode(const struct rnic_roce_param *param, const union os_address *qp_address,
			 uint8_t trailer[static ROCE_TRAILER_SIZE]);
/* Returns whether the @length bytes of private data end in a trailer. */
bool roce_trailer_is_in(const uint8_t *private_data, size_t length);
struct rnic_roce_param roce_trailer_parse(const uint8_t trailer[static ROCE_TRAILER_SIZE]);

#endif
