import sys

from lanewise._command.main import main

sys.exit(main())
