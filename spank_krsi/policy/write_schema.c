/* SPDX-License-Identifier: GPL-2.0-or-later */
/* write-schema FILE, for `make schema`: prints the profiles' schema, with what the table of operations decides. */
#include <stdio.h>

#include "policy/operations.h"
#include "util/json.h"

static json_t *enumeration(strings values)
{
	json_t *schema = json_object();

	set_strings(schema, "enum", values);
	return schema;
}

/* A rule with this selector can be only for the operations that take it. */
static json_t *dependent_schema(enum selector_id id)
{
	const char *self = format("#/$defs/rule/dependentSchemas/%s/properties/deny", selectors[id].key);
	strings names = {0};

	FOR_EACH_OP(op, KRSI_ALL_OPS)
		if (operation_takes(op, id))
			APPEND(names, operations[op].name);
	return json_pack("{s{s{s[o {ss si s{ss}}]} s{ss} s{ss}}}", "properties", "deny", "anyOf", enumeration(names),
			 "type", "array", "minItems", 1, "items", "$ref", format("%s/anyOf/0", self), "allow", "$ref",
			 self, "audit", "$ref", self);
}

int main(int count, char **arguments)
{
	json_t *schema = count == 2 ? json_load_file(arguments[1], 0, NULL) : NULL,
	       *definitions = json_object_get(schema, "$defs"),
	       *dependents = json_object_get(json_object_get(definitions, "rule"), "dependentSchemas");

	if (!dependents) {
		complain("give the path of profile.schema.json");
		return 2;
	}
	json_object_set_new(definitions, "operation", enumeration(operation_names()));
	for (int id = 0; id < SELECTOR_COUNT; id++) {
		strings choices = {0};

		for (int bit = 0; bit < MAX_CHOICES; bit++)
			if (selectors[id].choices[bit])
				APPEND(choices, selectors[id].choices[bit]);
		if (selectors[id].kind == TAKES_CHOICES)
			json_object_set_new(definitions, selectors[id].key, enumeration(choices));
		json_object_set_new(dependents, selectors[id].key, dependent_schema(id));
	}
	return json_dumpf(schema, stdout, JSON_INDENT(2)) < 0 || puts("") < 0;
}
