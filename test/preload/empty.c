/* SPDX-License-Identifier: BSD-2-Clause */
/* Built as a static program, and as a library that only a RUNPATH leads to. */
int main(void)
{
	return 0;
}
