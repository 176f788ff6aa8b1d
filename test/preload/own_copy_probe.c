/* SPDX-License-Identifier: BSD-2-Clause */
/* Opens the library that it is given, uses the device through that, and prints its own mappings. */
#include <dlfcn.h>
#include <rdma/rdma_cma.h>
#include <rdma/rsocket.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *must(void *result)
{
	if (!result) {
		const char *reason = dlerror();

		fprintf(stderr, "failed: %s\n", reason ? reason : "a call gave NULL");
		exit(1);
	}
	return result;
}

#define FIND(library, name) ((__typeof__(&(name)))must(dlsym(library, #name)))

const char *plugin_find_device(void);

static const char *use_verbs(void *library)
{
	struct ibv_device **devices = must(FIND(library, ibv_get_device_list)(NULL));
	struct ibv_device *device = must(devices[0]);

	puts(FIND(library, ibv_wc_status_str)(IBV_WC_WR_FLUSH_ERR));
	must(dlsym(library, "verbs_set_ops"));
	return device->name;
}

static void use_rsockets(void *library)
{
	int fd = FIND(library, rsocket)(AF_INET, SOCK_STREAM, 0);

	puts(fd >= 0 && FIND(library, rclose)(fd) == 0 ? "rsockets works" : "rsockets fails");
}

int main(int argc, char **argv)
{
	const char *name = must(argv[1]);
	void *library = must(dlopen(name, RTLD_NOW));
	FILE *maps = must(fopen("/proc/self/maps", "r"));
	char line[4096];

	printf("found %s\n",
	       strstr(name, "plugin") ? FIND(library, plugin_find_device)() : use_verbs(library));
	if (strstr(name, "rdmacm"))
		use_rsockets(library);
	if (dlopen(name, RTLD_NOW | RTLD_NOLOAD) != library)
		puts("a second handle differs");
	while (fgets(line, sizeof(line), maps))
		fputs(line, stdout);
	return fclose(maps) || dlclose(library);
}
