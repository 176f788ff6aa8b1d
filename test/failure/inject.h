/* SPDX-License-Identifier: BSD-2-Clause */
/* Stands between the library and the system, by the linker's --wrap, and makes one call fail. */
#ifndef FAILURE_INJECT_H
#define FAILURE_INJECT_H

#include <stdbool.h>

/* The @nth call of @name from now fails with @error. If that is @lasting, so do all later ones. */
void inject(const char *name, int error, int nth, bool lasting);
void inject_nothing(void);
/* How many calls have been made to fail since inject(). */
int injected(void);

/* While this is set, the calling thread's calls are the test's own, and do not fail. */
extern _Thread_local bool inject_exempt;

#endif
