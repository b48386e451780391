/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * flood STOP: until the file STOP exists, opens /data/guarded and /data/watched to read and write, sends a datagram
 * to port 7001 of loopback, and signals itself. Then prints how often each gave each answer.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { GUARDED, WATCHED, SEND, SIGNAL, KINDS };

static long answers[KINDS][256];

static void update(int kind, const char *path)
{
	int file = open(path, O_RDWR);

	answers[kind][file < 0 ? errno : 0]++;
	close(file);
}

int main(int count, char **words)
{
	static const char *const names[] = {"guarded", "watched", "send", "signal"};
	struct sockaddr_in peer = {
		.sin_family = AF_INET, .sin_port = htons(7001), .sin_addr = {htonl(INADDR_LOOPBACK)}};
	int sender = socket(AF_INET, SOCK_DGRAM, 0);

	do {
		update(GUARDED, "/data/guarded");
		update(WATCHED, "/data/watched");
		answers[SEND][sendto(sender, "x", 1, 0, (struct sockaddr *)&peer, sizeof(peer)) < 0 ? errno : 0]++;
		answers[SIGNAL][kill(getpid(), SIGURG) < 0 ? errno : 0]++;
	} while (count == 2 && access(words[1], F_OK) < 0);
	for (int kind = 0; kind < KINDS; kind++)
		for (int error = 0; error < 256; error++)
			if (answers[kind][error])
				printf("%s:%s %ld\n", names[kind], error ? strerrorname_np(error) : "ok",
				       answers[kind][error]);
	return 0;
}
