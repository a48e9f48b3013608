#include "server/kube/exec_plugin.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/base64.h"
#include "base/file.h"
#include "base/json_write.h"

enum {
    MAX_OUTPUT = 1 << 20,
    SILENCE_LIMIT_MS = 300000 /* a person may be logging in through a browser */
};

static const char *exec_info(struct arena *arena, const struct kube_config *config, bool interactive)
{
    struct buf *out = buf_new(arena, MAX_OUTPUT);
    json_open_object(out, NULL);
    json_put_text(out, "apiVersion", config->exec.api_version);
    json_put_text(out, "kind", "ExecCredential");
    json_open_object(out, "spec");
    json_put_bool(out, "interactive", interactive);
    if (config->exec.wants_cluster) {
        struct span ca = span_of(config->ca.text);
        struct error unused;
        if (config->ca.path)
            file_read(arena, config->ca.path, MAX_OUTPUT / 2, &ca, &unused);
        json_open_object(out, "cluster");
        json_put_text(out, "server", config->server);
        json_put_text(out, "tls-server-name", config->tls_server_name);
        json_put_text(out, "proxy-url", config->proxy);
        json_put_bool(out, "insecure-skip-tls-verify", config->insecure);
        json_put_text(out, "certificate-authority-data", base64_encode(arena, ca));
        json_put_raw(out, "config", config->exec.cluster_config ? config->exec.cluster_config : "null");
        json_close_object(out);
    }
    json_close_object(out);
    json_close_object(out);
    return arena_printf(arena, "KUBERNETES_EXEC_INFO=%s", buf_text(out));
}

static char **environment(struct arena *arena, const struct kube_config *config, bool interactive)
{
    const char **env = NULL;
    size_t count = 0;
    *ARENA_PUSH(arena, env, count) = exec_info(arena, config, interactive);
    for (size_t i = 0; i < config->exec.env_count; i++)
        *ARENA_PUSH(arena, env, count) = config->exec.env[i];
    size_t own = count;
    for (char **inherited = environ; *inherited; inherited++) {
        bool overridden = false;
        for (size_t i = 0; i < own; i++)
            overridden |= strncmp(env[i], *inherited, strcspn(env[i], "=") + 1) == 0;
        if (!overridden)
            *ARENA_PUSH(arena, env, count) = *inherited;
    }
    *ARENA_PUSH(arena, env, count) = NULL;
    return (char **)env;
}

/* Returns an errno value. */
static int spawn(struct arena *arena, const struct kube_config *config, int output_fd, pid_t *child)
{
    const struct exec_plugin *plugin = &config->exec;
    bool interactive = !plugin->never_interactive && isatty(STDIN_FILENO);
    char **words = ARENA_NEW(arena, char *, plugin->word_count + 1);
    memcpy(words, plugin->words, plugin->word_count * sizeof *words);

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output_fd, STDOUT_FILENO);
    if (!interactive)
        posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

    /* The plugin must not inherit the signals that we block and ignore. */
    posix_spawnattr_t attributes;
    sigset_t signals;
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    int failure =
        posix_spawnp(child, words[0], &files, &attributes, words, environment(arena, config, interactive));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure;
}

static bool read_to_end(int fd, struct buf *output)
{
    struct pollfd readable = {.fd = fd, .events = POLLIN};
    char chunk[4096];
    while (!output->overflowed && poll(&readable, 1, SILENCE_LIMIT_MS) > 0) {
        ssize_t length = read(fd, chunk, sizeof chunk);
        if (length <= 0)
            return length == 0;
        buf_add(output, chunk, (size_t)length);
    }
    return false;
}

static bool capture(struct arena *arena, const struct kube_config *config, struct buf *output,
                    struct error *error)
{
    int ends[2], status = 0;
    pid_t child = 0;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_set(error, "%s", strerror(errno));
    int failure = spawn(arena, config, ends[1], &child);
    close(ends[1]);
    bool complete = !failure && read_to_end(ends[0], output);
    close(ends[0]);
    if (failure)
        return error_set(error, "%s", arena_join(arena, config->exec.install_hint, ": ", strerror(failure)));
    if (!complete)
        kill(child, SIGKILL);
    waitpid(child, &status, 0);
    if (!complete)
        return error_set(error, output->overflowed ? "it printed more than 1 MiB" : "it did not finish");
    if (WIFSIGNALED(status))
        return error_set(error, "it was ended by signal %d", WTERMSIG(status));
    return WEXITSTATUS(status) == 0 || error_set(error, "it failed with exit status %d", WEXITSTATUS(status));
}

json_object *exec_plugin_run(struct arena *arena, const struct kube_config *config, struct error *error)
{
    struct buf *output = buf_new(arena, MAX_OUTPUT);
    json_object *credential =
        capture(arena, config, output, error) ? json_parse(arena, buf_span(output), NULL, error) : NULL;
    json_object *status = json_member(credential, "status");
    if (!text_is_empty(json_text(status, "token")) ||
        (json_text(status, "clientCertificateData") && json_text(status, "clientKeyData")))
        return status;
    if (credential)
        error_set(error, "it gave neither a token nor a client certificate");
    error_wrap(error, "credential plugin %s", config->exec.words[0]);
    return NULL;
}
