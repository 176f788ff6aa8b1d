/* SPDX-License-Identifier: BSD-2-Clause */
#include <softrnic/base.h>

#include "config.h"

const char *rnic_version(void)
{
	return SOFTRNIC_VERSION;
}
