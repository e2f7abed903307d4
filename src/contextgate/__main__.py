import sys

from contextgate.cli import main

sys.exit(main())
