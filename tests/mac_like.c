/* Shows the folder $STORE as a Mac would: a name finds a file whatever its letter case, and whether
 * an e with an acute accent is one character or two. Names keep the spelling that they were given.
 *
 *     STORE=FOLDER mac_like -f MOUNT_POINT */

#define _GNU_SOURCE
#define FUSE_USE_VERSION 31

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fuse3/fuse.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct fuse_file_info Open;
typedef struct {
    char text[2 * PATH_MAX];
} Path;

static int store;

static int result(long returned) { return returned < 0 ? -errno : (int)returned; }

static int next_letter(const char **at) {
    if (!strncmp(*at, "\xc3\xa9", 2) || !strncmp(*at, "e\xcc\x81", 3)) {
        *at += **at == 'e' ? 3 : 2;
        return UCHAR_MAX + 1;
    }
    return tolower((unsigned char)*(*at)++);
}

static int is_same_name(const char *one, const char *other) {
    while (*one && *other) {
        if (next_letter(&one) != next_letter(&other)) {
            return 0;
        }
    }
    return !*one && !*other;
}

static int exists(const char *path) { return !faccessat(store, path, F_OK, AT_SYMLINK_NOFOLLOW); }

/* The path below the store, with each name spelled as it is there. */
static Path stored(const char *path) {
    Path found = {"."};
    /* A file that is deleted while it is open must not keep its folder from being deleted. */
    const char *deleted = strstr(path, "/.fuse_hidden");
    (void)strcat(found.text, deleted ? deleted : path);
    if (deleted || exists(found.text)) {
        return found;
    }
    const char *name = strrchr(path, '/');
    found.text[name - path + 1] = '\0';
    found = stored(found.text + 1);
    DIR *dir = fdopendir(openat(store, found.text, O_DIRECTORY));
    struct dirent *entry = NULL;
    while (dir && (entry = readdir(dir)) && !is_same_name(entry->d_name, name + 1)) {
    }
    (void)strcat(strcat(found.text, "/"), entry ? entry->d_name : name + 1);
    if (dir) {
        closedir(dir);
    }
    return found;
}

static void *on_init(struct fuse_conn_info *connection, struct fuse_config *config) {
    (void)connection;
    /* The kernel takes two spellings for two files, so it must look up every name afresh. */
    config->entry_timeout = config->negative_timeout = 0;
    config->use_ino = 1;
    return NULL;
}

static int on_getattr(const char *path, struct stat *stat, Open *open) {
    return result(open ? fstat((int)open->fh, stat) : fstatat(store, stored(path).text, stat, AT_SYMLINK_NOFOLLOW));
}

static int on_readdir(const char *path, void *list, fuse_fill_dir_t add, off_t offset, Open *open,
                      enum fuse_readdir_flags flags) {
    (void)offset, (void)open, (void)flags;
    DIR *dir = fdopendir(openat(store, stored(path).text, O_DIRECTORY));
    if (!dir) {
        return -ENOENT;
    }
    for (struct dirent *entry; (entry = readdir(dir));) {
        add(list, entry->d_name, &(struct stat){.st_ino = entry->d_ino, .st_mode = DTTOIF(entry->d_type)}, 0, 0);
    }
    return result(closedir(dir));
}

static int on_readlink(const char *path, char *target, size_t size) {
    memset(target, 0, size);
    return readlinkat(store, stored(path).text, target, size - 1) < 0 ? -errno : 0;
}

static int on_rename(const char *from, const char *to, unsigned flags) {
    Path old = stored(from), new = stored(to);
    if (!strcmp(old.text, new.text)) {
        (void)strcpy(strrchr(new.text, '/'), strrchr(to, '/'));
    }
    return result(renameat2(store, old.text, store, new.text, flags));
}

static int on_create(const char *path, mode_t mode, Open *open) {
    int file = openat(store, stored(path).text, open->flags, mode);
    open->fh = (uint64_t)file;
    return file < 0 ? -errno : 0;
}

static int on_open(const char *path, Open *open) { return on_create(path, 0, open); }

static int on_release(const char *path, Open *open) { return (void)path, result(close((int)open->fh)); }

static int on_read(const char *path, char *data, size_t size, off_t offset, Open *open) {
    return (void)path, result(pread((int)open->fh, data, size, offset));
}

static int on_write(const char *path, const char *data, size_t size, off_t offset, Open *open) {
    return (void)path, result(pwrite((int)open->fh, data, size, offset));
}

static int on_truncate(const char *path, off_t size, Open *open) {
    return result(open ? ftruncate((int)open->fh, size) : truncate(stored(path).text, size));
}

static int on_chmod(const char *path, mode_t mode, Open *open) {
    return (void)open, result(fchmodat(store, stored(path).text, mode, 0));
}

static int on_chown(const char *path, uid_t user, gid_t group, Open *open) {
    return (void)open, result(fchownat(store, stored(path).text, user, group, AT_SYMLINK_NOFOLLOW));
}

static int on_utimens(const char *path, const struct timespec times[2], Open *open) {
    return (void)open, result(utimensat(store, stored(path).text, times, AT_SYMLINK_NOFOLLOW));
}

static int on_mkdir(const char *path, mode_t mode) { return result(mkdirat(store, stored(path).text, mode)); }
static int on_mknod(const char *path, mode_t mode, dev_t device) { return result(mknodat(store, stored(path).text, mode, device)); }
static int on_rmdir(const char *path) { return result(unlinkat(store, stored(path).text, AT_REMOVEDIR)); }
static int on_unlink(const char *path) { return result(unlinkat(store, stored(path).text, 0)); }
static int on_symlink(const char *target, const char *path) { return result(symlinkat(target, store, stored(path).text)); }
static int on_link(const char *from, const char *to) { return result(linkat(store, stored(from).text, store, stored(to).text, 0)); }
static int on_statfs(const char *path, struct statvfs *disk) { return (void)path, result(fstatvfs(store, disk)); }

int main(int count, char **args) {
    const struct fuse_operations operations = {
        .init = on_init, .getattr = on_getattr, .readdir = on_readdir, .readlink = on_readlink,
        .rename = on_rename, .create = on_create, .open = on_open, .release = on_release,
        .read = on_read, .write = on_write, .truncate = on_truncate, .chmod = on_chmod,
        .chown = on_chown, .utimens = on_utimens, .mkdir = on_mkdir, .mknod = on_mknod,
        .rmdir = on_rmdir, .unlink = on_unlink, .symlink = on_symlink, .link = on_link,
        .statfs = on_statfs,
    };
    const char *dir = getenv("STORE");
    if (!dir || chdir(dir) || (store = open(".", O_DIRECTORY)) < 0) {
        perror("STORE");
        return 2;
    }
    umask(0);
    return fuse_main(count, args, &operations, NULL);
}
