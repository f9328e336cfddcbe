/* Runs a command and counts the system calls by which it, or any descendant, changes a file.
 *
 *     stepper LOG STEP MICROSECONDS SCRIPT COMMAND...
 *
 * Each such step is a line of LOG. Right after step STEP, or after MICROSECONDS (0: never),
 * SCRIPT runs while the writer waits. If SCRIPT is empty, the command and all its descendants get
 * SIGKILL instead. The exit status is the command's, or 137.
 *
 * It traces, because rustix makes its calls without the C library, where no shim sees them. */

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KILLED = 137, BROKEN = 125, MAX_TASKS = 512, NONE = -1 };

/* The numbers of the arguments that hold the path or else the descriptor, and the open flags. */
struct call {
    const char *name;
    unsigned number;
    int path, descriptor, flags;
};

#define BY_PATH(name, path) {#name, SYS_##name, path, NONE, NONE}
#define BY_DESCRIPTOR(name, descriptor) {#name, SYS_##name, NONE, descriptor, NONE}

static const struct call CALLS[] = {
    {"openat", SYS_openat, 1, NONE, 2},
    BY_DESCRIPTOR(write, 0),
    BY_DESCRIPTOR(writev, 0),
    BY_DESCRIPTOR(pwrite64, 0),
    BY_DESCRIPTOR(sendfile, 0),
    BY_DESCRIPTOR(copy_file_range, 2),
    BY_DESCRIPTOR(ftruncate, 0),
    BY_DESCRIPTOR(fchmod, 0),
    BY_PATH(fchmodat, 1),
    BY_PATH(mkdirat, 1),
    BY_PATH(unlinkat, 1),
    BY_PATH(linkat, 3),
    BY_PATH(symlinkat, 2),
    BY_PATH(renameat2, 3),
    BY_PATH(utimensat, 1),
#ifdef SYS_renameat
    BY_PATH(renameat, 3),
#endif
#ifdef SYS_open
    {"open", SYS_open, 0, NONE, 1},
    BY_PATH(chmod, 0),
    BY_PATH(mkdir, 0),
    BY_PATH(rmdir, 0),
    BY_PATH(unlink, 0),
    BY_PATH(link, 1),
    BY_PATH(symlink, 1),
    BY_PATH(rename, 1),
#endif
};
enum { CALL_COUNT = sizeof CALLS / sizeof *CALLS };

/* A live thread, and the step that it is in the middle of. */
static struct task {
    pid_t id;
    const char *call;
    char path[PATH_MAX];
} tasks[MAX_TASKS];

static volatile sig_atomic_t time_is_up;

static void on_alarm(int signal) { time_is_up = signal; }

_Noreturn static void fail(const char *what) {
    perror(what);
    _exit(BROKEN);
}

static struct task *task_of(pid_t id) {
    struct task *vacant = NULL;
    for (struct task *task = tasks; task < tasks + MAX_TASKS; task++) {
        if (task->id == id) {
            return task;
        }
        if (!vacant && !task->id) {
            vacant = task;
        }
    }
    if (!vacant) {
        fail("too many threads");
    }
    vacant->id = id;
    return vacant;
}

_Noreturn static void run_traced(char **command) {
    struct sock_filter rules[CALL_COUNT + 3];
    rules[0] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
    for (int i = 0; i < CALL_COUNT; i++) {
        rules[i + 1] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, CALLS[i].number, CALL_COUNT - i, 0);
    }
    rules[CALL_COUNT + 1] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
    rules[CALL_COUNT + 2] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_TRACE);
    struct sock_fprog filter = {CALL_COUNT + 3, rules};
    if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) || raise(SIGSTOP) ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) {
        fail("tracing");
    }
    execvp(command[0], command);
    fail(command[0]);
}

static void read_proc(pid_t id, const char *entry, off_t offset, char *text, size_t size) {
    char name[64];
    (void)snprintf(name, sizeof name, "/proc/%d/%s", id, entry);
    int file = open(name, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : pread(file, text, size - 1, offset);
    text[length < 0 ? 0 : length] = '\0';
    if (file >= 0) {
        close(file);
    }
}

static int is_below(const char *path, const char *dir) { return dir && !strncmp(path, dir, strlen(dir)); }

/* Whether the call that `task` begins is a step. Temporary files and emptying the trash are not. */
static int begins_step(struct task *task, const struct __ptrace_syscall_info *info) {
    const struct call *call = CALLS;
    while (call->number != info->seccomp.nr) {
        call++;
    }
    if (call->flags != NONE && !(info->seccomp.args[call->flags] & (O_CREAT | O_TRUNC))) {
        return 0;
    }
    char name[64];
    if (call->path != NONE) {
        read_proc(task->id, "mem", (off_t)info->seccomp.args[call->path], task->path, PATH_MAX);
    } else {
        (void)snprintf(name, sizeof name, "/proc/%d/fd/%d", task->id, (int)info->seccomp.args[call->descriptor]);
        ssize_t length = readlink(name, task->path, PATH_MAX - 1);
        if (length <= 0 || task->path[0] != '/') {
            return 0;
        }
        task->path[length] = '\0';
    }
    task->call = call->name;
    read_proc(task->id, "comm", 0, name, sizeof name);
    return strcmp(name, "rm\n") != 0 && strcmp(task->path, "/dev/null") != 0 &&
           !is_below(task->path, getenv("TMPDIR"));
}

static void run_script(const char *script) {
    pid_t shell = fork();
    if (shell == 0) {
        execlp("sh", "sh", "-ec", script, NULL);
        fail("sh");
    }
    int status = 0;
    if (shell < 0 || waitpid(shell, &status, 0) < 0 || status) {
        fail(script);
    }
}

/* Kills every traced process, also those that are born meanwhile, and waits for their end. */
static int kill_all(void) {
    for (const struct task *task = tasks; task < tasks + MAX_TASKS; task++) {
        if (task->id) {
            kill(task->id, SIGKILL);
        }
    }
    for (;;) {
        int status = 0;
        pid_t id = waitpid(-1, &status, __WALL);
        if (id < 0 && errno == ECHILD) {
            return KILLED;
        }
        if (id > 0 && WIFSTOPPED(status)) {
            kill(id, SIGKILL);
        }
    }
}

/* Deals with a stop. Gives 1, and leaves the task stopped, if it has just made a step. */
static int has_stepped(struct task *task, int status) {
    struct __ptrace_syscall_info info = {0};
    long signal = WSTOPSIG(status);
    ptrace(PTRACE_GET_SYSCALL_INFO, task->id, sizeof info, &info);
    if (info.op == PTRACE_SYSCALL_INFO_EXIT && !info.exit.is_error) {
        return 1;
    }
    int watched = info.op == PTRACE_SYSCALL_INFO_SECCOMP && begins_step(task, &info);
    int is_own = signal == SIGSTOP || (signal & 0x7f) == SIGTRAP;
    ptrace(watched ? PTRACE_SYSCALL : PTRACE_CONT, task->id, NULL, is_own ? 0 : signal);
    return 0;
}

static pid_t launch(char **command, long microseconds) {
    pid_t root = fork();
    if (root == 0) {
        run_traced(command);
    }
    long options = PTRACE_O_EXITKILL | PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE |
                   PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC;
    struct sigaction action = {.sa_handler = on_alarm};
    struct itimerval timer = {{0, 1000}, {microseconds / 1000000, microseconds % 1000000}};
    if (root < 0 || waitpid(root, NULL, 0) < 0 || ptrace(PTRACE_SETOPTIONS, root, NULL, options) ||
        sigaction(SIGALRM, &action, NULL) || setitimer(ITIMER_REAL, &timer, NULL) ||
        ptrace(PTRACE_CONT, root, NULL, NULL)) {
        fail("starting");
    }
    return task_of(root)->id;
}

int main(int count, char **args) {
    FILE *log = count > 5 ? fopen(args[1], "we") : NULL;
    if (!log) {
        fail("usage: stepper LOG STEP MICROSECONDS SCRIPT COMMAND...");
    }
    long remaining = strtol(args[2], NULL, 10);
    const char *script = args[4];
    pid_t root = launch(args + 5, strtol(args[3], NULL, 10));
    int result = BROKEN;
    while (!time_is_up) {
        int status = 0;
        pid_t id = waitpid(-1, &status, __WALL);
        if (id < 0 && errno == ECHILD) {
            return result;
        }
        if (id < 0) {
            continue;
        }
        struct task *task = task_of(id);
        if (!WIFSTOPPED(status)) {
            task->id = 0;
            if (id == root) {
                result = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
            }
        } else if (has_stepped(task, status)) {
            (void)fprintf(log, "%s %s\n", task->call, task->path);
            if (--remaining == 0) {
                if (!*script) {
                    break;
                }
                run_script(script);
            }
            ptrace(PTRACE_CONT, id, NULL, NULL);
        }
    }
    return kill_all();
}
