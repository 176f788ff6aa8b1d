/* SPDX-License-Identifier: BSD-2-Clause */
/* The tagged buffer model at the Data Sink (RFC 5041 5.1.1). */
#ifndef DDP_TAGGED_H
#define DDP_TAGGED_H

#include "ddp/header.h"
#include "ddp/stag.h"

/* Checks a segment against its STag, and places it. If a check fails, nothing is placed. */
enum ddp_denial ddp_place_tagged(const struct ddp_scope *scope, const struct ddp_segment *segment);

/* Returns the error with which DDP reports @denial to the peer. */
enum ddp_error ddp_tagged_error(enum ddp_denial denial);

#endif
