/* SPDX-License-Identifier: GPL-2.0-or-later */
/* krsi-fill-manifest KEY FILE COUNT: signs a manifest of made-up digests, to measure loading a large one. */
#include <stdlib.h>

#include "trust/manifest.h"

int main(int count, char **words)
{
	struct manifest manifest = {.count = count == 4 ? strtoul(words[3], NULL, 10) : 0};
	struct private_key key;

	manifest.digests = allocate(manifest.count * sizeof(struct digest));
	for (size_t i = 0; i < manifest.count; i++)
		for (size_t byte = 0; byte < sizeof(i); byte++)
			manifest.digests[i].bytes[byte] = (unsigned char)(i >> (8 * (sizeof(i) - 1 - byte)));
	if (manifest.count && key_read_private(words[1], &key) && manifest_write(words[2], &manifest, &key))
		return 0;
	complain("%s", last_error());
	return 1;
}
