/* Without cluster mode the home starts as a primary. If its new pod gets the address of the old one while
 * some proxy still sends clients there, it takes their writes until it is fenced. A deletion cannot be held
 * for as long as a slow proxy takes, so the next pod waits instead. */
#pragma once

#include "policy/model/record.h"

/* For how long to put off the answer to the creation of this member's pod. `record` may be NULL. */
int64_t homecoming_wait_ms(const struct record *record, const char *member, int64_t wall_ms);
