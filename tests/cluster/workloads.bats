# SPDX-License-Identifier: GPL-2.0-or-later
# Real work runs under the shipped profiles with nothing denied.
load helpers

runs_clean() {
	run -0 root "krsi run $1 --user ada --account lab -- bash -ec $(printf %q "$2")"
	assert_equal "$(root 'summary "$(last_run)"')" 0
}

@test "a C build, git, tar and rsync" {
	runs_clean restricted 'mkdir src; cd src; echo "int main(void) { return __builtin_puts(\"built\") < 0; }" >hello.c; make -s hello; ./hello
		git init -q .; git add .; git -c user.name=ada -c user.email=ada@example.org commit -qm first; git clone -q . ../clone
		cd ..; tar -cf src.tar src; mkdir copy; tar -C copy -xpf src.tar; rsync -a src/ synced; cp -a src again; diff -r src synced'
	assert_output built
}

@test "a Python venv with multiprocessing and ctypes, and a web server on loopback" {
	ada 'cat >work.py' <<-'PYTHON'
		import ctypes, http.server, multiprocessing, threading, urllib.request
		if __name__ == "__main__":
		    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(lambda number: number + 1)
		    with multiprocessing.Pool(2) as pool, multiprocessing.Manager() as manager:
		        print(pool.map(abs, [-1, -2]), callback(2), manager.list([4]))
		    server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
		    threading.Thread(target=server.handle_request).start()
		    print(urllib.request.urlopen(f"http://localhost:{server.server_port}/work.py").status)
	PYTHON
	runs_clean restricted "python3 -m venv $(scaled --without-pip '') venv; venv/bin/python work.py"
	assert_output $'\[1, 2] 3 \[4]*200'
}

@test "baseline denies ordinary work nothing" {
	runs_clean baseline 'mkdir -m 1777 shared; cp -a shared copy; nice -n 5 ionice -c 3 taskset -c 0 prlimit --core=0 script -qec tty /dev/null
		sleep 100 & renice -n 5 $!; kill $!; try shm own; try queue own; unshare -Ur true; try tcp 192.0.2.1 80; su --version'
}

@test "gdb on the job's own process" {
	runs_clean restricted 'sleep 100 & gdb -nx -q -batch --readnever -ex "info registers pc" -p $!; kill $!'
	assert_output 'pc *0x'
}

@test "an unprivileged container, inside which file rules still hold" {
	local container='bwrap --unshare-all --ro-bind /usr /usr --symlink usr/lib /lib --symlink usr/lib64 /lib64 --proc /proc --dev /dev --tmpfs /tmp --bind /data /mnt'
	ada 'echo x >/data/secret'
	runs_clean restricted "$container /usr/bin/sh -c 'touch /tmp/f /mnt/new; cat /mnt/secret'; unshare -Urpf --mount-proc id -u"
	assert_output $'x\n0'
	root 'plugstack profile.p=restricted profile.p.deny.read=/data/secret'
	assert_equal "$(confined p "$container /usr/local/bin/try read /mnt/secret")" EPERM
}

@test "each block allows what it is for, in a profile that denies the rest" {
	root 'install -m 4755 /usr/bin/true /usr/bin/nvidia-modprobe; install -m 4755 /usr/bin/true /usr/bin/newuidmap; install -m 666 /dev/null /dev/nvidia0
		sysctl -q kernel.perf_event_paranoid=2
		for op in exec-privileged write listen connect trace kernel; do strict+="${strict:+,}\"$op\": \"deny\""; done
		profile strict "\"rules\": [{\"allow\": \"write\", \"path\": \"/dev/tty\"}], \"otherwise\": {$strict}"; profile blocks "\"include\": [\"cuda\", \"containers\", \"jupyter\", \"debug\", \"strict\"]"'
	local name rows='| exec /usr/bin/nvidia-modprobe
		| write /dev/nvidia0
		| exec /usr/bin/newuidmap
		| listen 0.0.0.0 8888
		| tcp 127.0.0.1 50000
		| trace child
		| perf
		| userns'
	for name in strict:EPERM blocks:ok; do
		attempts "${name%:*}" <<<"${rows//|/${name#*:} |}"
	done
}
