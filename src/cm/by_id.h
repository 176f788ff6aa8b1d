/* SPDX-License-Identifier: BSD-2-Clause */
/* These are the operations of a QP that an id connects. A QP connected by number builds on them. */
#ifndef CM_BY_ID_H
#define CM_BY_ID_H

#include "cm/id.h"

void by_id_sends_posted(struct rnic_qp *qp, size_t bytes, bool urgent);
void by_id_receive_posted(struct rnic_qp *qp);
void by_id_stream_ended(struct rnic_qp *qp);
void by_id_finish_io(struct rnic_qp *qp);
void by_id_moved(struct rnic_qp *qp);
void by_id_disconnect(struct rnic_qp *qp);

#endif
