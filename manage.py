#!/usr/bin/env python
"""Django's command line, with the server commands: up, doctor, repo, token and dbshell."""

import sys

from patchdiff.server.manage import main

if __name__ == "__main__":
    main(sys.argv)
