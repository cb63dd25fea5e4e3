import sys

from hls2rtl.cli import main

sys.exit(main())
