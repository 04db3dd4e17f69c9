"""Runs a command with a terminal for stderr, and interrupts it once that shows something."""
import os
import signal
import subprocess
import sys

ours, theirs = os.openpty()
with subprocess.Popen(sys.argv[1:], stderr=theirs) as child:
    os.close(theirs)
    try:
        print(os.read(ours, 1000).decode())
    finally:
        child.send_signal(signal.SIGINT)
print("status", child.returncode)
