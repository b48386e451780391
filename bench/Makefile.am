# SPDX-License-Identifier: GPL-2.0-or-later
# The benchmarks' programs. `make test-programs` builds them too.
test_programs += bench/krsi-micro bench/krsi-clock bench/krsi-peer bench/krsi-detect \
	bench/krsi-fill-manifest
bench_krsi_micro_SOURCES = bench/micro.c
bench_krsi_clock_SOURCES = bench/clock.c
bench_krsi_peer_SOURCES = bench/peer.c
bench_krsi_detect_SOURCES = bench/detect.c
bench_krsi_fill_manifest_SOURCES = bench/fill_manifest.c
