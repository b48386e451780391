/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Ways round a job's policy that depend on how a node is set up. Each fails with its fix if it is open. */
#pragma once

#include "job/node.h"

bool check_ssh_sessions(const struct node *node);
bool check_lingering(const struct node *node);
bool check_accounts(const struct node *node);
bool check_core_dumps(const struct node *node);
bool check_file_systems(const struct node *node);
bool check_login_shell(const struct node *node);
bool check_private_tmp(const struct node *node);
bool check_projects(const struct node *node);
