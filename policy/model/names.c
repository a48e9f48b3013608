#include "policy/model/names.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "policy/model/settings.h"

enum named_role name_role(const char *name)
{
    static const struct {
        const char *one, *several;
        enum named_role role;
    } endings[] = {
        {"-leader", "-leaders", NAMED_LEADER},          {"-master", "-masters", NAMED_LEADER},
        {"-primary", "-primaries", NAMED_LEADER},       {"-follower", "-followers", NAMED_FOLLOWER},
        {"-replica", "-replicas", NAMED_FOLLOWER},      {"-slave", "-slaves", NAMED_FOLLOWER},
        {"-secondary", "-secondaries", NAMED_FOLLOWER},
    };
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with(name, endings[i].one) || text_ends_with(name, endings[i].several))
            return endings[i].role;
    return NAMED_NO_ROLE;
}

bool name_take_last_number(struct span *name, int64_t most, int64_t *number)
{
    const char *dash = memrchr(name->at, '-', name->length);
    if (!dash)
        return false;
    size_t length = (size_t)(dash - name->at);
    if (!span_to_int((struct span){dash + 1, name->length - length - 1}, 0, most, number))
        return false;
    name->length = length;
    return true;
}

static int index_in(struct span digits)
{
    int64_t number = NO_INDEX;
    (void)span_to_int(digits, 0, MAX_MEMBERS, &number);
    return (int)number;
}

static struct span last_digits(struct span text)
{
    size_t start = text.length;
    while (start && isdigit((unsigned char)text.at[start - 1]))
        start--;
    return (struct span){text.at + start, text.length - start};
}

/* The digits that number the shard, or none. Those that end another word, as in `app1-cache`, count only at
 * the very end. */
static struct span find_shard(const char *name)
{
    struct span rest = span_of(name), before = {0}, labelled = {name, 0}, last = {name, 0};
    while (rest.length) {
        struct span word = span_cut(&rest, '-'), digits = last_digits(word);
        struct span stem = {word.at, word.length - digits.length};
        if (digits.length && span_is(stem.length ? stem : before, "shard"))
            labelled = digits;
        else if (digits.length && (!stem.length || !rest.length))
            last = digits;
        before = word;
    }
    return labelled.length ? labelled : last;
}

struct named_position name_position(const char *name)
{
    struct span start = span_of(name);
    int64_t shard, node;
    if (name_take_last_number(&start, INT64_MAX, &node) && name_take_last_number(&start, INT64_MAX, &shard))
        return shard <= MAX_MEMBERS && node <= MAX_MEMBERS ? (struct named_position){(int)shard, (int)node}
                                                           : (struct named_position){NO_INDEX, NO_INDEX};

    struct span digits = find_shard(name);
    const char *after = digits.at + digits.length;
    enum named_role role = name_role(after);
    return (struct named_position){index_in(digits), role == NAMED_NO_ROLE
                                                         ? index_in(last_digits(span_of(after)))
                                                         : role == NAMED_FOLLOWER};
}
