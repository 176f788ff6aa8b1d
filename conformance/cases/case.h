/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What a file of cases includes. It first defines SECTION, such as "5044/4.1", and then says
 *
 *	CASE("name", MUST or SHOULD, "The requirement, in a sentence.")
 *	{
 *		...
 *	}
 *
 * The linker gathers the cases, so there is no list to keep. A name is part of the interface:
 * users' files of known deviations hold it.
 */
#ifndef CONFORM_CASE_H
#define CONFORM_CASE_H

#include <string.h>

#include "../tester/octets.h"
#include "../tester/stream.h"

#define CASE(name, level, requirement) CASE_ON_LINE(__LINE__, name, level, requirement)
#define CASE_ON_LINE(...) CASE_NUMBERED(__VA_ARGS__)
#define CASE_NUMBERED(n, name, level, requirement)                                                 \
	static void case_##n(void);                                                                \
	static const struct test_case about_##n = {                                                \
		SECTION, name, level, requirement, n, case_##n                                     \
	};                                                                                         \
	__attribute__((used, section("conform_cases"))) static const struct test_case *entry_##n = \
		&about_##n;                                                                        \
	static void case_##n(void)

/* Longer than any one ULPDU can be. */
enum {
	SEVERAL_SEGMENTS = 150001
};

#endif
