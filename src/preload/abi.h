/* SPDX-License-Identifier: BSD-2-Clause */
/* Whatever rdma-core's headers declare and we define is exported. All else is hidden. */
#ifndef PRELOAD_ABI_H
#define PRELOAD_ABI_H

#pragma GCC visibility push(default)
#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>
#include <rdma/rdma_verbs.h>
#pragma GCC visibility pop

/* The headers hide these functions behind macros. */
#undef ibv_query_port
#undef ibv_reg_mr
#undef ibv_reg_mr_iova

#define EXPORT __attribute__((visibility("default")))

#endif
