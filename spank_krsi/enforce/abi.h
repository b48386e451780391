/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The layouts of the maps that we read, in this release and in each earlier one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "state.h"

/* Its `node` has no `abi`, its bindings hold their one policy, and its counts begin the map in `tables`. */
#define FIRST_ABI 1
#define FIRST_ABI_NODE_SIZE offsetof(struct krsi_node, abi)

/* Fails unless a descriptor's map has the sizes that the ABI gives to that name. Inner maps are "NAME[]". */
bool abi_check_map(unsigned abi, const char *name, int map);
/* 0 if the ABI has no such map. */
size_t abi_value_size(unsigned abi, const char *name);
