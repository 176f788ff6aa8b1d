/* SPDX-License-Identifier: BSD-2-Clause */
/* RFC 5044 section 4.2: the format of a marker that a receiver finds behind a hole. */
#define SECTION "5044/4.2"
#include "train.h"

CASE("tcp-marker-spare-bits", MUST,
     "Behind a hole too, a marker's reserved half and the low bits of FPDUPTR are ignored.")
{
	struct train t = queue_train_framed(
		open_short_of_marker(TRAIN_FPDU + 40, 0),
		(struct framing){ .marker_reserved = 0xffff, .pointer_offset = 3 });

	lose_and_resend(&t, t.fpdus[0]);
}
