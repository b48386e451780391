# SPDX-License-Identifier: GPL-2.0-or-later
"""Writes a small wheel, since the guest has no index to fetch one from, and prints its path."""

import zipfile

with zipfile.ZipFile("answer-1-py3-none-any.whl", "w") as wheel:
    wheel.writestr("answer.py", "print('the package gave', 6 * 7)")
    wheel.writestr("answer-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: answer\nVersion: 1\n")
    wheel.writestr("answer-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    wheel.writestr("answer-1.dist-info/RECORD", "")
print(wheel.filename)
