/* Finds profiles by name: on the plugstack line, in the site's directory, and among the shipped ones. */
#pragma once

#include "policy/site.h"

/* Every profile and block, in order. */
strings library_names(const struct site *site);
/* Those that a job may choose. A broken one is among them, so that choosing it shows its error. */
strings library_choices(const struct site *site);

/* One profile's own part, with its includes only named. */
bool library_read(const struct site *site, const char *name, struct profile *profile);
/* Puts in the rules of its includes, in the order that they apply, and `otherwise` as the last rules. */
bool library_flatten(const struct site *site, struct profile *profile);
/* Both. */
bool library_load(const struct site *site, const char *name, struct profile *profile);
/* The same for a profile that a job is to have, which can't be a block. */
bool library_load_choice(const struct site *site, const char *name, struct profile *profile);
/* A draft's own part, from any file. */
bool library_read_file(const char *path, struct profile *profile);
