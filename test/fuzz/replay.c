/* SPDX-License-Identifier: BSD-2-Clause */
/* Stands in for libFuzzer in an ordinary build: runs a target once on each file named. */
#include "fuzz.h"

int main(int argc, char **argv)
{
	static uint8_t data[1 << 20];

	require(argc > 1);
	for (int i = 1; i < argc; i++) {
		FILE *file = fopen(argv[i], "rb");
		size_t size;

		if (!file) {
			perror(argv[i]);
			return 1;
		}
		size = fread(data, 1, sizeof(data), file);
		require(feof(file));
		fclose(file);
		LLVMFuzzerTestOneInput(data, size);
	}
	printf("%d inputs passed\n", argc - 1);
	return 0;
}
