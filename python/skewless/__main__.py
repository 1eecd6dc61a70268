"""The `skewless` command."""

import signal
import sys

from skewless import _native


def main() -> int:
    # Python's own handler only sets a flag, which the command would never look at.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command(["skewless", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
