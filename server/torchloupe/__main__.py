import sys

from torchloupe.cli import main

sys.exit(main())
