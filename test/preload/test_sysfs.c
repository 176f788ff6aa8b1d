/* SPDX-License-Identifier: BSD-2-Clause */
/* What a C program finds in /sys/class/infiniband and /dev/infiniband, by each kind of call. */
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <net/if.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"
#include "util/macros.h"

#define CLASS "/sys/class/infiniband"
#define DEVICE CLASS "/softrnic0"
#define PORT DEVICE "/ports/1"
#define ACTIVE "4: ACTIVE\n"

/* Reads to the end, and closes @fd. */
static const char *text_of(int fd)
{
	static char text[256];
	ssize_t length;

	ck_assert_msg(fd >= 0, "cannot open: %s", strerror(errno));
	length = read(fd, text, sizeof(text) - 1);
	ck_assert_int_ge(length, 0);
	text[length] = '\0';
	ok(close(fd));
	return text;
}

PRINTF_LIKE(3, 4) static void expect_line(const char *in, const char *name, const char *format, ...)
{
	char path[PATH_MAX], line[256];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	snprintf(path, sizeof(path), "%s/%s", in, name);
	ck_assert_str_eq(text_of(open(path, O_RDONLY)), line);
}

static void expect_groups(const char *in, const char *name, const void *bytes, size_t length)
{
	char line[64] = "";

	for (size_t i = 0; i < length; i++)
		sprintf(line + strlen(line), "%s%02x", i && i % 2 == 0 ? ":" : "",
			((const uint8_t *)bytes)[i]);
	expect_line(in, name, "%s\n", line);
}

START_TEST(the_device_is_as_the_verbs_report_it)
{
	struct ibv_context *context = open_context();
	const struct ibv_device *device = context->device;
	const char *folder = device->ibdev_path;
	struct ibv_device_attr attr;

	ok(ibv_query_device(context, &attr));
	expect_line(folder, "node_type", "%d: %s\n", device->node_type,
		    device->node_type == IBV_NODE_CA ? "CA" : "RNIC");
	expect_groups(folder, "node_guid", &attr.node_guid, sizeof(attr.node_guid));
	expect_groups(folder, "sys_image_guid", &attr.sys_image_guid, sizeof(attr.node_guid));
	expect_line(folder, "fw_ver", "%s\n", attr.fw_ver);
	expect_line(folder, "hw_rev", "%x\n", attr.hw_ver);
	expect_line(folder, "device/vendor", "0x%04x\n", attr.vendor_id);
	expect_line(folder, "device/device", "0x%04x\n", attr.vendor_part_id);
	expect_line(device->dev_path, "ibdev", "%s\n", device->name);
	expect_line(device->dev_path, "device/numa_node", "-1\n");
	ok(ibv_close_device(context));
}

START_TEST(the_port_is_as_the_verbs_report_it)
{
	struct ibv_context *context = open_context();
	struct ibv_port_attr port;
	__be16 pkey;

	ok(ibv_query_port(context, 1, &port));
	ok(ibv_query_pkey(context, 1, 0, &pkey));
	expect_line(PORT, "state", "%d: %s\n", port.state, port.state == 4 ? "ACTIVE" : "?");
	expect_line(PORT, "phys_state", "%d: %s\n", port.phys_state,
		    port.phys_state == 5 ? "LinkUp" : "?");
	expect_line(PORT, "link_layer", port.link_layer == 2 ? "Ethernet\n" : "?");
	expect_line(PORT, "rate",
		    port.active_width == 1 && port.active_speed == 4 ? "10 Gb/sec (1X QDR)\n"
								     : "?");
	expect_line(PORT, "cap_mask", "0x%08x\n", port.port_cap_flags);
	expect_line(PORT, "lid", "0x%x\n", port.lid);
	expect_line(PORT, "sm_lid", "0x%x\n", port.sm_lid);
	expect_line(PORT, "pkeys/0", "0x%04x\n", be16toh(pkey));
	ok(ibv_close_device(context));
}

static void expect_gid(const struct ibv_gid_entry *entry)
{
	char index[16], interface[IF_NAMESIZE];

	snprintf(index, sizeof(index), "%u", entry->gid_index);
	expect_groups(PORT "/gids", index, &entry->gid, sizeof(entry->gid));
	expect_line(PORT "/gid_attrs/types", index,
		    entry->gid_type == IBV_GID_TYPE_ROCE_V2 ? "RoCE v2\n" : "IB/RoCE v1\n");
	ck_assert_ptr_nonnull(if_indextoname(entry->ndev_ifindex, interface));
	ck_assert_str_eq(interface, "lo");
	expect_line(PORT "/gid_attrs/ndevs", index, "lo\n");
}

/* Before the device is open, the answer comes another way. */
START_TEST(the_gids_are_as_the_verbs_report_them)
{
	struct ibv_gid_entry table[16];
	struct ibv_context *context;
	char unopened[64], beyond[PATH_MAX];
	ssize_t count;

	setenv("SOFTRNIC_STRICT", _i ? "1" : "0", 1);
	setenv("SOFTRNIC_QP_ADDRESS", "127.1.2.3", 1);
	snprintf(unopened, sizeof(unopened), "%s", text_of(open(PORT "/gids/0", O_RDONLY)));
	ck_assert_str_eq(unopened, "0000:0000:0000:0000:0000:ffff:7f01:0203\n");
	context = open_context();
	count = ibv_query_gid_table(context, table, ARRAY_SIZE(table), 0);
	ck_assert_int_gt(count, 0);
	for (ssize_t i = 0; i < count; i++)
		expect_gid(&table[i]);
	snprintf(beyond, sizeof(beyond), PORT "/gids/%zd", count);
	fails_with(access(beyond, F_OK), ENOENT);
	ok(ibv_close_device(context));
}

START_TEST(the_device_file_is_a_character_device_for_everyone)
{
	struct ibv_context *context = open_context();
	char path[PATH_MAX];
	struct stat status;
	int fd;

	snprintf(path, sizeof(path), "/dev/infiniband/%s",
		 _i ? "rdma_cm" : context->device->dev_name);
	ok(stat(path, &status));
	ck_assert_uint_eq(status.st_mode, S_IFCHR | 0666);
	ok(access(path, R_OK | W_OK));
	fails_with(access(path, X_OK), EACCES);
	fd = open(path, O_RDWR);
	ok(fstat(fd, &status));
	ck_assert(S_ISCHR(status.st_mode));
	ck_assert_uint_eq(major(status.st_rdev), _i ? 10 : 231);
	fails_with(write(fd, "command", 7) < 0, EPERM);
	ok(close(fd));
	ok(ibv_close_device(context));
}

static const struct {
	const char *path;
	int err;
} spellings[] = {
	{ "//sys//class/./infiniband//softrnic0/ports/1/state", 0 },
	{ "/sys/class/../class/infiniband/../infiniband/softrnic0/ports/1/gids/../state", 0 },
	{ "/dev/infiniband/../.." PORT "/state", 0 },
	{ "/sys/class/infiniband_verbs/uverbs0/device/infiniband/softrnic0/ports/1/state", 0 },
	{ PORT "/state/", ENOTDIR },
	{ PORT "/state/.", ENOTDIR },
	{ PORT "/state/../state", ENOTDIR },
	{ PORT "/absent/../state", ENOENT },
	{ PORT "/stat", ENOENT },
	{ CLASS "/mlx5_0", ENOENT },
	{ CLASS "x/softrnic0/ports/1/state", ENOENT },
	{ "/sys/infiniband/softrnic0/ports/1/state", ENOENT },
	{ "/proc/sys/dev/infiniband", ENOENT },
};

START_TEST(a_path_is_followed_as_the_kernel_would)
{
	const char *path = spellings[_i].path;
	char resolved[PATH_MAX];
	struct stat status;

	if (spellings[_i].err) {
		fails_with(open(path, O_RDONLY) < 0, spellings[_i].err);
		fails_with(stat(path, &status), spellings[_i].err);
		fails_with(!realpath(path, resolved), spellings[_i].err);
		return;
	}
	ck_assert_str_eq(text_of(open(path, O_RDONLY)), ACTIVE);
	ck_assert_pstr_eq(realpath(path, resolved), PORT "/state");
}

static void expect_same_file(const struct stat *one, const struct stat *other)
{
	ck_assert_uint_eq(one->st_dev, other->st_dev);
	ck_assert_uint_eq(one->st_ino, other->st_ino);
	ck_assert_uint_eq(one->st_mode, other->st_mode);
}

START_TEST(descriptors_lead_into_the_tree_and_out_again)
{
	int root = open("/", O_PATH), port = openat(root, &PORT[1], O_RDONLY | O_DIRECTORY);
	int copy = dup(port);
	struct stat by_path, by_descriptor;
	struct statx extended;
	char target[64] = "";

	ok(close(port));
	ck_assert_str_eq(text_of(openat(copy, "state", O_RDONLY)), ACTIVE);
	ok(faccessat(copy, "gids/0", R_OK, 0));
	fails_with(read(open(PORT, O_RDONLY), target, 1) < 0, EISDIR);
	ok(stat(PORT, &by_path));
	ok(fstat(copy, &by_descriptor));
	expect_same_file(&by_path, &by_descriptor);
	ok(statx(copy, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &extended));
	ck_assert_uint_eq(extended.stx_mode, S_IFDIR | 0555);
	ok(stat("/sys/class", &by_path));
	ok(fstatat(copy, "../../../..", &by_descriptor, 0));
	expect_same_file(&by_path, &by_descriptor);
	ck_assert_int_gt(readlinkat(copy, "../../device/net/lo", target, sizeof(target)), 0);
	ck_assert_str_eq(target, "/sys/class/net/lo");
	fails_with(openat(copy, "../../device/net/lo", O_RDONLY | O_NOFOLLOW) < 0, ELOOP);
	fails_with(openat(copy, "state", O_RDONLY | O_DIRECTORY) < 0, ENOTDIR);
}

/* These are what a program calls if it was fortified, or built for an older C library. */
START_TEST(other_names_of_the_calls_see_it_too)
{
	int (*open_2)(const char *, int) = dlsym(RTLD_DEFAULT, "__open64_2");
	int (*openat_2)(int, const char *, int) = dlsym(RTLD_DEFAULT, "__openat_2");
	int (*xstat)(int, const char *, struct stat *) = dlsym(RTLD_DEFAULT, "__xstat64");
	char *(*realpath_chk)(const char *, char *, size_t) = dlsym(RTLD_DEFAULT, "__realpath_chk");
	FILE *(*plain_fopen)(const char *, const char *) = dlsym(RTLD_DEFAULT, "fopen");
	char text[PATH_MAX];
	struct stat status;
	FILE *file;

	ck_assert_str_eq(text_of(open_2(PORT "/state", O_RDONLY)), ACTIVE);
	ck_assert_str_eq(text_of(openat_2(AT_FDCWD, PORT "/state", O_RDONLY)), ACTIVE);
	/* Every 64-bit C library takes 0 as the version of struct stat. */
	ok(xstat(0, PORT, &status));
	ck_assert(S_ISDIR(status.st_mode));
	ck_assert_pstr_eq(realpath_chk(PORT "/..", text, sizeof(text)), DEVICE "/ports");
	file = plain_fopen(PORT "/state", "re");
	ck_assert_pstr_eq(fgets(text, sizeof(text), file), ACTIVE);
	ck_assert_ptr_eq(freopen(PORT "/link_layer", "r", file), file);
	ck_assert_pstr_eq(fgets(text, sizeof(text), file), "Ethernet\n");
	ok(fclose(file));
}

static int count_named(DIR *stream, const char *name)
{
	const struct dirent *entry;
	int count = 0;

	errno = 0;
	while ((entry = readdir(stream)))
		count += strcmp(entry->d_name, name) == 0;
	ck_assert_int_eq(errno, 0);
	return count;
}

START_TEST(a_folder_lists_each_entry_once)
{
	static const char *const rows[][2] = {
		{ CLASS, "softrnic0" },
		{ PORT, ".." },
		{ "/sys/class", "infiniband_verbs" },
		{ "/sys/class", "net" },
		{ "/dev/.", "infiniband" },
	};
	DIR *stream = opendir(rows[_i][0]);

	/* A stream that was left after its first entry must leave nothing behind. */
	ck_assert_ptr_nonnull(readdir(stream));
	ok(closedir(stream));
	stream = fdopendir(open(rows[_i][0], O_RDONLY));
	ck_assert_int_eq(count_named(stream, rows[_i][1]), 1);
	rewinddir(stream);
	ck_assert_int_eq(count_named(stream, rows[_i][1]), 1);
	ok(closedir(stream));
}

START_TEST(a_stream_can_return_to_a_position)
{
	DIR *stream = opendir(PORT "/gids");
	long position;

	for (int i = 0; i < 3; i++)
		ck_assert_ptr_nonnull(readdir(stream));
	position = telldir(stream);
	ck_assert_int_eq(count_named(stream, "3"), 1);
	seekdir(stream, position);
	ck_assert_str_eq(readdir(stream)->d_name, "1");
	ok(closedir(stream));
}

static int is_for_rdma(const struct dirent *entry)
{
	return strstr(entry->d_name, "infiniband") || strstr(entry->d_name, "verbs");
}

START_TEST(scandir_and_glob_see_it)
{
	struct dirent **list;
	glob_t found;

	ck_assert_int_eq(scandir("/sys/class", &list, is_for_rdma, alphasort), 2);
	ck_assert_str_eq(list[0]->d_name, "infiniband");
	ck_assert_str_eq(list[1]->d_name, "infiniband_verbs");
	free(list[0]);
	free(list[1]);
	free(list);
	ck_assert_int_eq(scandirat(open("/dev/infiniband", O_PATH), ".", &list, is_for_rdma, NULL),
			 1);
	ck_assert_str_eq(list[0]->d_name, "uverbs0");
	free(list[0]);
	free(list);
	ok(glob("/sys/class/inf*/*/ports/?/gid*", GLOB_MARK, NULL, &found));
	ck_assert_uint_eq(found.gl_pathc, 2);
	ck_assert_str_eq(found.gl_pathv[1], PORT "/gids/");
	globfree(&found);
}

static char visits[1024];

static int note_visit(const char *path, const struct stat *status, int type, struct FTW *where)
{
	size_t length = strlen(visits);

	snprintf(visits + length, sizeof(visits) - length, "%d%s%s ", where->level,
		 path + where->base,
		 type == FTW_D	  ? "/"
		 : type == FTW_DP ? "\\"
		 : type == FTW_SL ? "@"
				  : "");
	return strcmp(path + where->base, "ndevs") == 0 && type == FTW_D ? FTW_SKIP_SUBTREE : 0;
}

static int expect_here(const char *path, const struct stat *status, int type, struct FTW *where)
{
	struct stat here;

	ok(lstat(path + where->base, &here));
	expect_same_file(status, &here);
	return strcmp(path, PORT "/gids/2") == 0 ? 7 : 0;
}

START_TEST(nftw_walks_it)
{
	ok(nftw(PORT "/gid_attrs/", note_visit, 4, FTW_ACTIONRETVAL));
	ok(nftw(DEVICE "/device/net", note_visit, 4, FTW_PHYS | FTW_DEPTH));
	ck_assert_str_eq(visits, "0gid_attrs/ 1ndevs/ 1types/ 20 21 22 23 1lo@ 0net\\ ");
	ck_assert_int_eq(nftw(DEVICE, expect_here, 4, FTW_PHYS | FTW_CHDIR), 7);
	fails_with(nftw(CLASS "/absent", note_visit, 4, 0), ENOENT);
}

START_TEST(the_working_directory_can_be_in_it)
{
	char path[PATH_MAX];
	int gids = open(PORT "/gids", O_RDONLY);

	ok(chdir(DEVICE));
	ck_assert_str_eq(text_of(open("ports/1/state", O_RDONLY)), ACTIVE);
	fails_with(chdir("fw_ver"), ENOTDIR);
	fails_with(!getcwd(path, strlen(DEVICE)), ERANGE);
	ck_assert_pstr_eq(getcwd(path, sizeof(path)), DEVICE);
	ok(fchdir(gids));
	ck_assert_pstr_eq(realpath("..", path), PORT);
	ok(chdir("../../../../.."));
	ck_assert_pstr_eq(getcwd(path, sizeof(path)), "/sys/class");
	ok(access("net", F_OK));
	ok(access("infiniband/softrnic0", F_OK));
}

START_TEST(it_is_read_only)
{
	int fd = open(PORT "/state", O_RDONLY);

	ck_assert_int_eq(write(fd, "1", 1), -1);
	fails_with(open(PORT "/state", O_WRONLY) < 0, EACCES);
	fails_with(open(PORT "/state", O_RDONLY | O_TRUNC) < 0, EACCES);
	fails_with(!fopen(PORT "/state", "r+"), EACCES);
	fails_with(creat(PORT "/new", 0600) < 0, EACCES);
	fails_with(open(PORT, O_RDWR) < 0, EISDIR);
	fails_with(access(PORT "/state", W_OK), EACCES);
	fails_with(unlink(PORT "/state"), EACCES);
	fails_with(unlink(PORT "/absent"), ENOENT);
	fails_with(unlinkat(open(PORT, O_PATH), "gids", AT_REMOVEDIR), EACCES);
	fails_with(mkdir(PORT, 0700), EEXIST);
	fails_with(mkdir(PORT "/new", 0700), EACCES);
	fails_with(chmod(PORT "/state", 0666), EACCES);
	fails_with(truncate(PORT "/state", 0), EACCES);
	fails_with(rename(PORT "/state", PORT "/new"), EACCES);
	ck_assert_str_eq(text_of(fd), ACTIVE);
}

/* A sanitizer reads a path itself, and would crash here with or without us. */
#if !defined(ADDRESS_SANITIZER) && !defined(THREAD_SANITIZER)
START_TEST(a_bad_pointer_is_still_an_error)
{
	char *page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const char *volatile bad = _i % 2 ? page : NULL;
	struct stat status;
	char target[8];

	if (_i / 2)
		ok(chdir(PORT));
	/* NOLINTBEGIN(clang-analyzer-core.NonNullParamChecker) */
	fails_with(open(bad, O_RDONLY) < 0, EFAULT);
	fails_with(open(bad, O_CREAT | O_WRONLY, 0600) < 0, EFAULT);
	fails_with(!fopen(bad, "r"), EFAULT);
	fails_with(stat(bad, &status), EFAULT);
	fails_with(access(bad, F_OK), EFAULT);
	fails_with(access(bad, -1), EINVAL);
	fails_with(readlink(bad, target, sizeof(target)) < 0, EFAULT);
	fails_with(chdir(bad), EFAULT);
	fails_with(unlink(bad), EFAULT);
	fails_with(mkdir(bad, 0700), EFAULT);
	fails_with(rename(bad, bad), EFAULT);
	/* NOLINTEND(clang-analyzer-core.NonNullParamChecker) */
}
#endif

START_TEST(other_paths_are_as_before)
{
	char folder[] = "/tmp/softrnic-test.XXXXXX";
	struct stat status;

	ok(chdir(mkdtemp(folder)));
	errno = ENOENT;
	ok(mkdir("dev", 0700));
	ok(mkdir("dev/infiniband", 0700));
	ok(close(open("dev/infiniband/uverbs0", O_CREAT | O_WRONLY, 0400)));
	ok(stat("dev/infiniband/uverbs0", &status));
	ck_assert_int_eq(errno, ENOENT);
	ck_assert_uint_eq(status.st_mode, S_IFREG | 0400);
	fails_with(access("dev/infiniband/rdma_cm", F_OK), ENOENT);
	fails_with(openat(open("/dev/null", O_RDONLY), "state", O_RDONLY) < 0, ENOTDIR);
	ok(unlink("dev/infiniband/uverbs0"));
	ok(rmdir("dev/infiniband"));
	ok(rmdir("dev"));
	ok(rmdir(folder));
	fails_with(!getcwd(folder, sizeof(folder)), ENOENT);
}

static volatile sig_atomic_t handler_saw;

static void look_in_handler(int number)
{
	int fd = open(PORT "/state", O_RDONLY);
	char first = 0;

	handler_saw = read(fd, &first, 1) == 1 && first == '4' && !close(fd);
}

START_TEST(a_signal_handler_can_read_it)
{
	signal(SIGUSR1, look_in_handler);
	ok(raise(SIGUSR1));
	ck_assert(handler_saw);
}

/* A device needs more descriptors than this leaves. */
START_TEST(reading_a_gid_opens_no_device)
{
	struct rlimit limit, tight;
	int fd = dup(STDERR_FILENO);

	ok(close(fd));
	ok(getrlimit(RLIMIT_NOFILE, &limit));
	tight = (struct rlimit){ (rlim_t)fd + 3, limit.rlim_max };
	ok(setrlimit(RLIMIT_NOFILE, &tight));
	fd = open(PORT "/gids/0", O_RDONLY);
	ok(setrlimit(RLIMIT_NOFILE, &limit));
	ck_assert_str_eq(text_of(fd), "0000:0000:0000:0000:0000:ffff:7f00:0001\n");
}

START_TEST(a_limit_on_file_sizes_kills_no_reader)
{
	pid_t child = fork();
	int status;

	if (!child) {
		setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 0 });
		_exit(open(PORT "/state", O_RDONLY) < 0 ? errno : 0);
	}
	ck_assert_int_eq(waitpid(child, &status, 0), child);
	ck_assert_int_eq(status, W_EXITCODE(EFBIG, 0));
}

static unsigned long long read_again(int how, FILE *file)
{
	char text[32] = "";

	if (how == 0) {
		ck_assert_int_gt(pread(fileno(file), text, sizeof(text) - 1, 0), 0);
	} else if (how == 1) {
		ck_assert_int_gt(read(fileno(file), text, sizeof(text) - 1), 0);
		ok(lseek(fileno(file), 0, SEEK_SET));
	} else {
		rewind(file);
		ck_assert_ptr_nonnull(fgets(text, sizeof(text), file));
	}
	return strtoull(text, NULL, 10);
}

START_TEST(a_counter_that_is_kept_open_goes_on_counting)
{
	unsigned long long before;
	FILE *file;

	/* The fixture connects its QPs as only an iWARP device allows. */
	setenv("SOFTRNIC_AS", "iwarp", 1);
	file = fopen(PORT "/hw_counters/rcvd_data_pkts", "r");
	before = read_again(_i, file);
	open_ends();
	join_ends();
	for (int i = 1; i <= 3; i++) {
		exchange();
		/* The query waits for the device to finish counting what it has delivered. */
		state_of(b.qp);
		ck_assert_uint_eq(read_again(_i, file), before + i);
	}
	close_ends();
	ok(fclose(file));
}

TCase *sysfs_tests(void)
{
	TCase *tests = tcase_create("sysfs");

	tcase_add_test(tests, the_device_is_as_the_verbs_report_it);
	tcase_add_test(tests, the_port_is_as_the_verbs_report_it);
	tcase_add_loop_test(tests, the_gids_are_as_the_verbs_report_them, 0, 2);
	tcase_add_loop_test(tests, the_device_file_is_a_character_device_for_everyone, 0, 2);
	tcase_add_loop_test(tests, a_path_is_followed_as_the_kernel_would, 0,
			    ARRAY_SIZE(spellings));
	tcase_add_test(tests, descriptors_lead_into_the_tree_and_out_again);
	tcase_add_test(tests, other_names_of_the_calls_see_it_too);
	tcase_add_loop_test(tests, a_folder_lists_each_entry_once, 0, 5);
	tcase_add_test(tests, a_stream_can_return_to_a_position);
	tcase_add_test(tests, scandir_and_glob_see_it);
	tcase_add_test(tests, nftw_walks_it);
	tcase_add_test(tests, the_working_directory_can_be_in_it);
	tcase_add_test(tests, it_is_read_only);
#if !defined(ADDRESS_SANITIZER) && !defined(THREAD_SANITIZER)
	tcase_add_loop_test(tests, a_bad_pointer_is_still_an_error, 0, 4);
#endif
	tcase_add_test(tests, other_paths_are_as_before);
	tcase_add_test(tests, a_signal_handler_can_read_it);
	tcase_add_test(tests, reading_a_gid_opens_no_device);
	tcase_add_test(tests, a_limit_on_file_sizes_kills_no_reader);
	tcase_add_loop_test(tests, a_counter_that_is_kept_open_goes_on_counting, 0, 3);
	return tests;
}
