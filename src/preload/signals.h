/* SPDX-License-Identifier: BSD-2-Clause */
/* The preloaded library stands between the kernel and the program's signal handlers. */
#ifndef PRELOAD_SIGNALS_H
#define PRELOAD_SIGNALS_H

/* Tells the library that it need install no handler. Call it before the device is opened. */
void signals_offer_faults(void);
/* From now on the library sees each SIGSEGV and SIGBUS first, whatever the program's action is. */
void signals_forward_faults(void);

#endif
