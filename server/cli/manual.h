/* The manual page, in roff, from the tables of commands and flags. */
#pragma once

#include "base/buf.h"

void manual_write(struct buf *out);

/* `shardwarden manual` */
int manual_run(void);
