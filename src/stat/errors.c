/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps the latest errors, since a program often destroys the objects that had them. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "stat/internal.h"

void stat_note_error(struct rnic_device *device, struct rnic_qp *qp, const char *format, ...)
{
	struct stat_error *error = &device->stat.errors[device->stat.error_count++ % STAT_ERRORS];
	va_list args;
	size_t size;

	error->time = os_now();
	error->qp_num = qp ? qp->attr.qp_num : 0;
	va_start(args, format);
	vsnprintf(error->text, sizeof(error->text), format, args);
	va_end(args);
	if (!qp)
		return;
	free(qp->stat.last_error);
	size = strlen(error->text) + 1;
	qp->stat.last_error = malloc(size);
	if (qp->stat.last_error)
		memcpy(qp->stat.last_error, error->text, size);
}

void stat_forget_error(struct rnic_qp *qp)
{
	free(qp->stat.last_error);
	qp->stat.last_error = NULL;
	qp->stat.drop_cause = NULL;
}
