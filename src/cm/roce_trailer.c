/* SPDX-License-Identifier: BSD-2-Clause */
#include "cm/roce_trailer.h"

#include <string.h>

#include "util/bytes.h"
#include "verbs/qp.h"

enum trailer_layout {
	TRAILER_ADDRESS = 0,
	TRAILER_QP_NUM = 16,
	TRAILER_RESPONDER_RESOURCES = 20,
	TRAILER_INITIATOR_DEPTH = 21,
	TRAILER_RETRY_COUNT = 22,
	TRAILER_RNR_RETRY_COUNT = 23,
	TRAILER_FLAGS = 24,
	TRAILER_ADDRESS_LENGTH = 25, /* 0, 4 or 16; two zeros follow */
	TRAILER_MAGIC = 28,
};

#define SENT_FLAGS (RNIC_ROCE_SRQ | RNIC_ROCE_FLOW_CONTROL | RNIC_ROCE_OTHER_QP)
#define MAX_COUNT 7

static const uint8_t magic[4] = { 's', 'C', 'M', 1 };

void roce_trailer_encode(const struct rnic_roce_param *param, const union os_address *qp_address,
			 uint8_t trailer[static ROCE_TRAILER_SIZE])
{
	memset(trailer, 0, ROCE_TRAILER_SIZE);
	if (os_address_family(qp_address))
		trailer[TRAILER_ADDRESS_LENGTH] =
			(uint8_t)os_address_host(qp_address, trailer + TRAILER_ADDRESS);
	store_be32(trailer + TRAILER_QP_NUM, param->qp_num);
	trailer[TRAILER_RESPONDER_RESOURCES] = param->responder_resources;
	trailer[TRAILER_INITIATOR_DEPTH] = param->initiator_depth;
	trailer[TRAILER_RETRY_COUNT] = param->retry_count;
	trailer[TRAILER_RNR_RETRY_COUNT] = param->rnr_retry_count;
	trailer[TRAILER_FLAGS] = param->flags & SENT_FLAGS;
	memcpy(trailer + TRAILER_MAGIC, magic, sizeof(magic));
}

bool roce_trailer_is_in(const uint8_t *private_data, size_t length)
{
	return length >= ROCE_TRAILER_SIZE &&
	       memcmp(private_data + length - sizeof(magic), magic, sizeof(magic)) == 0;
}

struct rnic_roce_param roce_trailer_parse(const uint8_t trailer[static ROCE_TRAILER_SIZE])
{
	struct rnic_roce_param param = {
		.flags = trailer[TRAILER_FLAGS] & SENT_FLAGS,
		.qp_num = load_be32(trailer + TRAILER_QP_NUM) & QP_NUM_MASK,
		.responder_resources = trailer[TRAILER_RESPONDER_RESOURCES],
		.initiator_depth = trailer[TRAILER_INITIATOR_DEPTH],
		.retry_count = min(trailer[TRAILER_RETRY_COUNT], MAX_COUNT),
		.rnr_retry_count = min(trailer[TRAILER_RNR_RETRY_COUNT], MAX_COUNT),
	};
	union os_address address =
		os_address_of_host(trailer + TRAILER_ADDRESS, trailer[TRAILER_ADDRESS_LENGTH]);

	memcpy(&param.qp_address, &address, sizeof(address));
	return param;
}
