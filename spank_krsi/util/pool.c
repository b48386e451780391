/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "util/pool.h"

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each is a malloc() of its own, so the sanitizers see every overflow. */
struct block {
	struct block *next, **link;
	max_align_t bytes[];
};

static _Thread_local struct pool outermost, *current;

struct pool *pool_current(void)
{
	return current ? current : &outermost;
}

static struct block *resize(struct block *block, size_t size)
{
	block = size < SIZE_MAX / 2 ? realloc(block, sizeof(*block) + size) : NULL;
	if (!block) {
		fputs("krsi: out of memory\n", stderr);
		abort();
	}
	return block;
}

static void *link_in(struct block *block)
{
	*block->link = block;
	if (block->next)
		block->next->link = &block->next;
	return block->bytes;
}

static void *allocate_raw(size_t size)
{
	struct block *block = resize(NULL, size);

	block->link = &pool_current()->first;
	block->next = *block->link;
	return link_in(block);
}

static struct block *block_of(void *bytes)
{
	return (struct block *)((char *)bytes - offsetof(struct block, bytes));
}

static void release(void *bytes)
{
	struct block *block = block_of(bytes);

	*block->link = block->next;
	if (block->next)
		block->next->link = block->link;
	free(block);
}

__attribute__((constructor)) static void lend_to_jansson(void)
{
	json_set_alloc_funcs(allocate_raw, release);
}

void *allocate(size_t size)
{
	return memset(allocate_raw(size), 0, size);
}

void *duplicate(const void *bytes, size_t size)
{
	return size ? memcpy(allocate_raw(size), bytes, size) : allocate_raw(0);
}

/* A list's capacity is its count, rounded up to a power of two. It stays in the pool where it began. */
void *list_grow(void *items, size_t count, size_t size)
{
	if (!items)
		return allocate_raw(size);
	return count & (count - 1) ? items : link_in(resize(block_of(items), (count ? 2 * count : 1) * size));
}

struct pool *pool_switch(struct pool *pool)
{
	struct pool *previous = pool_current();

	current = pool;
	return previous;
}

void pool_restore(struct pool **pool)
{
	current = *pool;
}

struct pool *pool_enter(struct pool *pool)
{
	pool->outer = pool_switch(pool);
	return pool;
}

void pool_empty(struct pool *pool)
{
	for (struct block *block = pool->first, *next; block; block = next) {
		next = block->next;
		free(block);
	}
	pool->first = NULL;
}

void pool_leave(struct pool **pool)
{
	current = (*pool)->outer;
	pool_empty(*pool);
}
