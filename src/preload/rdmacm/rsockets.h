/* SPDX-License-Identifier: BSD-2-Clause */
#ifndef PRELOAD_RDMACM_RSOCKETS_H
#define PRELOAD_RDMACM_RSOCKETS_H

/*
 * rsockets starts by asking for the list of devices. If @caller, which is doing so, is in a
 * librdmacm whose calls to itself bypass us, this diverts them, or else says why it cannot.
 */
void rsockets_divert(const void *caller);

#endif
