#pragma once

#include "policy/planner/plan.h"

/* Adds the problems that no rule deals with, and decides whether the cluster is healthy. */
void diagnose(struct plan *plan);
