#include "policy/access/access.h"

static bool is_cut_short(const struct startup *startup)
{
    for (size_t i = 0; i < startup->way_count; i++) {
        const struct origin *unread = startup->ways[i].unread;
        if (unread && unread->source && unread->source->passing)
            return true;
    }
    return false;
}

bool access_find(struct arena *arena, const struct pod *pod, const struct settings *settings,
                 struct sources sources, struct access *access, struct fault *fault)
{
    *access = (struct access){0};
    if (!endpoint_find(arena, pod, settings, &access->endpoint, fault))
        return false;
    struct reading reading = {
        .arena = arena, .spec = &pod->spec, .pod_name = pod->meta.name, .sources = sources};
    access->startup = startup_read(&reading, access->endpoint.container);
    endpoint_correct(&reading, &access->endpoint, settings, &access->startup);
    const struct credential_search search = {&reading, &access->endpoint, settings, &access->startup};
    bool has_password = password_find(&search, &access->password, &access->no_password);
    bool knows_tls = tls_material_find(&search, &access->tls, fault);
    if (!is_cut_short(&access->startup) && (knows_tls || *fault->problem))
        access->port = endpoint_configured_port(&reading, &access->endpoint, settings, &access->startup,
                                                access->tls.secret || !knows_tls);
    if (has_password || (!*settings->auth_secret && !*settings->auth_user))
        return knows_tls;
    *fault = access->no_password;
    return false;
}
