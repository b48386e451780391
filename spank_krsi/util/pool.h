/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Memory that is freed a pool at a time. Every allocation, jansson's too, joins the thread's current
 * pool, so no error path has anything to free. Running out of memory ends the process.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct pool {
	struct block *first;
	struct pool *outer;
};

/* Returns zeroed memory. */
void *allocate(size_t size) __attribute__((returns_nonnull));
void *duplicate(const void *bytes, size_t size) __attribute__((returns_nonnull));

/* For SCOPED_POOL. */
struct pool *pool_enter(struct pool *pool);
void pool_leave(struct pool **pool);
/* Frees all that is in it. It can be used again. */
void pool_empty(struct pool *pool);
/* Makes a pool current, and returns the one that was. */
struct pool *pool_switch(struct pool *pool);
struct pool *pool_current(void);
void pool_restore(struct pool **pool);

/* What is allocated from here to the end of the block is freed there. */
#define SCOPED_POOL \
	__attribute__((cleanup(pool_leave), unused)) struct pool *scoped_pool = pool_enter(&(struct pool){0})

/* What is allocated from here to the end of the block goes into a longer-lived pool. */
#define USING_POOL(outer) __attribute__((cleanup(pool_restore), unused)) struct pool *previous_pool = pool_switch(outer)

#define LIST(type) \
	struct { \
		type *items; \
		size_t count; \
	}

/* For APPEND. A list stays in the pool where it began, but its items may move, so pointers to them go stale. */
void *list_grow(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

#define APPEND(list, ...) \
	do { \
		__typeof__(*(list).items) appended = __VA_ARGS__; \
		(list).items = list_grow((list).items, (list).count, sizeof(appended)); \
		(list).items[(list).count++] = appended; \
	} while (0)

#define FOR_EACH(item, list) \
	for (__typeof__(*(list).items) *item = (list).items; item && item < (list).items + (list).count; item++)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
