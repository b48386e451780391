/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "trust/keys.h"

#include <fcntl.h>
#include <openssl/pem.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/files.h"

#define MAX_KEY_FILE 4096

static void free_key(EVP_PKEY **key)
{
	EVP_PKEY_free(*key);
}

static void free_context(EVP_MD_CTX **context)
{
	EVP_MD_CTX_free(*context);
}

#define FREED_KEY __attribute__((cleanup(free_key)))
#define FREED_CONTEXT __attribute__((cleanup(free_context)))

bool check_ed25519(void)
{
	static const unsigned char secret[32] = {1};
	FREED_KEY EVP_PKEY *key = EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, secret, sizeof(secret));
	FREED_CONTEXT EVP_MD_CTX *context = EVP_MD_CTX_new();

	return (key && context && EVP_DigestSignInit(context, NULL, NULL, NULL, key) > 0) ||
	       fail("this host's OpenSSL has Ed25519 switched off, as FIPS mode does, and signed software needs it; "
		    "leave FIPS mode, or allow programs by path in place of signed_by");
}

static bool write_key(const char *path, EVP_PKEY *key, bool is_private)
{
	CLOSED int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, is_private ? 0600 : 0644);
	BIO *output = file < 0 ? NULL : BIO_new_fd(file, BIO_NOCLOSE);
	bool written = output && (is_private ? PEM_write_bio_PrivateKey(output, key, NULL, NULL, 0, NULL, NULL)
					     : PEM_write_bio_PUBKEY(output, key));

	BIO_free(output);
	return (written && fsync(file) == 0) || fail("can't write %s: %m", path);
}

bool key_create(const char *stem)
{
	const char *private = format("%s.key", stem), *public = format("%s.pub", stem);
	EVP_PKEY_CTX *context;
	FREED_KEY EVP_PKEY *key = NULL;

	if (exists(private) || exists(public))
		return fail("%s already exists; choose another name, or remove it", exists(private) ? private : public);
	context = EVP_PKEY_CTX_new_id(EVP_PKEY_ED25519, NULL);
	if (context && EVP_PKEY_keygen_init(context) > 0)
		EVP_PKEY_keygen(context, &key);
	EVP_PKEY_CTX_free(context);
	return key ? write_key(private, key, true) && write_key(public, key, false)
		   : check_ed25519() && fail("libcrypto can't make an Ed25519 key");
}

static EVP_PKEY *read_key(const char *path, bool is_private, unsigned char *public)
{
	const char *text = read_file(path, MAX_KEY_FILE, NULL);
	BIO *input = text ? BIO_new_mem_buf(text, -1) : NULL;
	size_t size = PUBLIC_KEY_SIZE;
	EVP_PKEY *key;

	if (!input)
		return NULL;
	key = is_private ? PEM_read_bio_PrivateKey(input, NULL, NULL, NULL)
			 : PEM_read_bio_PUBKEY(input, NULL, NULL, NULL);
	BIO_free(input);
	if (key && EVP_PKEY_id(key) == EVP_PKEY_ED25519 && EVP_PKEY_get_raw_public_key(key, public, &size) > 0)
		return key;
	EVP_PKEY_free(key);
	if (!check_ed25519())
		return NULL;
	return fail_null("%s is not an Ed25519 %s key; krsi sign --new-key NAME makes NAME.%s", path,
			 is_private ? "private" : "public", is_private ? "key" : "pub");
}

bool key_read_private(const char *path, struct private_key *key)
{
	FREED_KEY EVP_PKEY *pair = read_key(path, true, key->public);
	size_t size = sizeof(key->secret);
	struct stat status;

	if (pair && stat(path, &status) == 0 && (status.st_mode & 077))
		return fail("others can read or change %s; run: chmod 600 %s", path, path);
	return pair &&
	       (EVP_PKEY_get_raw_private_key(pair, key->secret, &size) > 0 || fail("%s holds no private key", path));
}

bool key_read_public(const char *path, unsigned char *public)
{
	FREED_KEY EVP_PKEY *key = read_key(path, false, public);

	return key;
}

bool key_sign(const struct private_key *key, const void *bytes, size_t size, unsigned char *signature)
{
	FREED_KEY EVP_PKEY *pair =
		EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, key->secret, sizeof(key->secret));
	FREED_CONTEXT EVP_MD_CTX *context = EVP_MD_CTX_new();
	size_t length = SIGNATURE_SIZE;

	return (pair && context && EVP_DigestSignInit(context, NULL, NULL, NULL, pair) > 0 &&
		EVP_DigestSign(context, signature, &length, bytes, size) > 0) ||
	       (check_ed25519() && fail("libcrypto can't sign with Ed25519"));
}

bool key_verify(const unsigned char *public, const void *bytes, size_t size, const unsigned char *signature)
{
	FREED_KEY EVP_PKEY *key = EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, NULL, public, PUBLIC_KEY_SIZE);
	FREED_CONTEXT EVP_MD_CTX *context = EVP_MD_CTX_new();

	return key && context && EVP_DigestVerifyInit(context, NULL, NULL, NULL, key) > 0 &&
	       EVP_DigestVerify(context, signature, SIGNATURE_SIZE, bytes, size) == 1;
}
