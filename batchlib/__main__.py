import sys

from batchlib.cli import main

sys.exit(main())
